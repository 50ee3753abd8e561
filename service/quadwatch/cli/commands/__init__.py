"""Each module here is a command: the function of its own name. It is imported only when used."""
