"""The API's routers."""

from quadwatch.console.api import incidents, models

ROUTERS = (
    incidents.router,
    models.router,
)
