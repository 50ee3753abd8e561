"""Where an incident is published, below the gateway's prefix."""

from msgspec import json

from quadwatch.domain.findings import Publication
from quadwatch.domain.incidents import Incident


def publications(incident: Incident) -> list[Publication]:
    alert, is_open = json.encode(incident.alert()), incident.status == "firing"
    routes = [incident.route] if is_open else incident.fired_on
    active = Publication(f"active/{incident.id}", alert if is_open else b"", retain=True)
    return [*(Publication(f"alerts/{route}", alert) for route in routes), active]
