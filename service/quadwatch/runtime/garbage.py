"""How often Python's garbage collector looks."""

YOUNG_OBJECTS = 50_000  # a batch is many short-lived objects with no cycles among them, and an import many lasting ones
