"""The DART cascade: scoring, drift and training."""
