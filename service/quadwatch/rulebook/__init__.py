"""Rules as data: their format, their expressions, and the rules that ship. `detect/rules` runs them."""
