"""Judges the readings of a zone together."""
