"""The data folder and its SQLite database."""
