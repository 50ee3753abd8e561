"""One module for each payload family."""
