"""Listing the inventory, and correcting it."""
