"""Occupants' labels that were held back."""
