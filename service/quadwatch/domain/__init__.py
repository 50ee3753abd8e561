"""The plain data that every other package speaks."""
