"""Fits the risk model on a site's own history."""
