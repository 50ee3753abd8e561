"""Findings in, incidents and their alerts out."""
