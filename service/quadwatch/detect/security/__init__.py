"""Attacks on the broker and on the topic tree. detector.py says how the parts fit together."""
