"""Disables logins at the broker."""
