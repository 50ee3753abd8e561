"""The API's routers."""

from quadwatch.console.api import (
    audit,
    blocks,
    devices,
    incidents,
    labels,
    links,
    models,
    notifications,
    status,
    verdicts,
    zones,
)

ROUTERS = (
    status.router,
    incidents.router,
    devices.router,
    notifications.router,
    models.router,
    links.router,
    verdicts.router,
    labels.router,
    blocks.router,
    audit.router,
    zones.router,
)
