"""Runs the rules of `rulebook` and the hard limits. `evaluator.py` is the one lifecycle that they share."""
