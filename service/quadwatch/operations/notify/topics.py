"""Where an incident is published, below the gateway's prefix."""

from msgspec import json

from quadwatch.domain.costs import Prices
from quadwatch.domain.findings import Publication
from quadwatch.domain.incidents import Incident
from quadwatch.operations.notify.silences import Silence


def alerts(incident: Incident, prices: Prices | None = None) -> list[Publication]:
    routes, alert = [incident.route] if incident.status == "firing" else incident.fired_on, incident.alert(prices)
    return [Publication(f"alerts/{route}", json.encode(alert)) for route in routes]


def active(incident: Incident, prices: Prices | None, silence: Silence | None = None) -> Publication:
    state = incident.alert(prices) | ({"silence": silence.public()} if silence else {})
    return Publication(f"active/{incident.id}", json.encode(state) if incident.status == "firing" else b"", retain=True)


def publications(incident: Incident) -> list[Publication]:
    return [*alerts(incident), active(incident, None)]
