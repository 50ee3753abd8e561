"""Posts each alert as JSON."""

from msgspec import json

from quadwatch.domain.incidents import Incident
from quadwatch.operations.notify.notifications import link
from quadwatch.operations.notify.receiver import AlertReceiver


class Webhook(AlertReceiver):
    kind = "webhook"

    def payload(self, incident: Incident, announced: Incident | None) -> bytes | None:
        if incident.status == "resolved":
            is_news = any(self.wants(route.partition("/")[0]) for route in incident.fired_on)
        else:
            is_news = self.wants(incident.risk) and (announced is None or announced.revision < incident.revision)
        extra = {"gateway": self.settings.prefix, "url": link(self.settings, incident.id)}
        return json.encode(incident.alert(self.settings.prices) | extra) if is_news else None

    def send(self, payload: bytes) -> None:
        alert = json.decode(payload)
        self._http.post(self.url, alert, {"Idempotency-Key": f"{alert['id']}-{alert['revision']}"})
