"""Detectors of how devices talk."""
