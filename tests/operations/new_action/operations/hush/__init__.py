"""An example of an operator action: nothing about a hushed device opens an incident."""
