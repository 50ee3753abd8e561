"""Logged events in; scored rows and alerts out. No I/O, no clock, no unseeded randomness."""
