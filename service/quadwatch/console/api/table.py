"""The API's routers."""

from quadwatch.console.api import devices, incidents, links, models, notifications, status

ROUTERS = (
    status.router,
    incidents.router,
    devices.router,
    notifications.router,
    models.router,
    links.router,
)
