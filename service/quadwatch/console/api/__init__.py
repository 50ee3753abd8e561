"""The routes below /api/v1/. All need a login."""
