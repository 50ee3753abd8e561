"""Occupants' activity labels: the virtual sensor that learns from them, and its defence."""
