"""Compares detection methods on a labelled table."""
