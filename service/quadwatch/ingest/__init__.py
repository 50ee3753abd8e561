"""Bytes to rows: from a broker, or from files."""
