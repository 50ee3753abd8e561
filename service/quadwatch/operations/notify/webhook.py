"""Posts each alert as JSON."""

from msgspec import json

from quadwatch.domain.incidents import Incident
from quadwatch.operations.notify.receiver import Receiver


class Webhook(Receiver):
    kind = "webhook"

    def payload(self, incident: Incident, announced: Incident | None) -> bytes | None:
        if incident.status == "resolved":
            is_news = announced is not None and self.wants(announced)
        else:
            is_news = self.wants(incident) and (announced is None or announced.revision < incident.revision)
        extra = {"gateway": self.settings.prefix, "url": self.link(incident)}
        return json.encode(incident.alert() | extra) if is_news else None

    def send(self, payload: bytes) -> None:
        alert = json.decode(payload)
        self.post(self.url, alert, {"Idempotency-Key": f"{alert['id']}-{alert['revision']}"})
