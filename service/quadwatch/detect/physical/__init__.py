"""Detectors of what is wrong in physical terms. They need little or no history."""
