"""The HTTP API. Every module here has a `router`, which is served below /api/v1."""
