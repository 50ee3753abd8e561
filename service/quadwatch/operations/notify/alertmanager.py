"""Alertmanager's v2 API.

Labels are an alert's identity, so when an incident's labels change the old alert is ended. A firing alert is a lease:
it ends by itself unless it is sent again. No label names the gateway, so two that see one trouble renew one alert.
"""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import json

from quadwatch.domain.incidents import Incident
from quadwatch.domain.times import MINUTE, iso
from quadwatch.operations.notify.notifications import link
from quadwatch.operations.notify.receiver import AlertReceiver
from quadwatch.operations.notify.silences import Silence

LEASE = 15 * MINUTE  # outlasts an upgrade of the gateway, which would otherwise resolve and page again
TEST_LEASE = 2 * MINUTE  # outlasts the usual group_wait
PER_REMINDER = 200
DEVICES_NAMED = 20
PATH = "/api/v2/alerts"


class Alertmanager(AlertReceiver):
    kind = "alertmanager"
    resend_every, joins_alerts = MINUTE, True

    def payload(self, incident: Incident, announced: Incident | None) -> bytes | None:
        alerts = [self._alert(incident)] if incident.status == "firing" and self.wants(incident.risk) else []
        if announced and self.wants(announced.risk) and (not alerts or alerts[0]["labels"] != self._labels(announced)):
            alerts.insert(0, self._alert(announced, min(incident.updated_at, time.time())))
        return json.encode(alerts) if alerts else None

    def payload_of_silence(self, announced: Incident, silence: Silence, now: float) -> bytes | None:
        """Left firing, it would be repeated to whoever is on call."""
        alert = self._alert(announced, now)
        note = f"Silenced by {silence.author} until {iso(int(silence.ends_at))}, not resolved"
        alert["annotations"] |= {"summary": f"{note}: {announced.summary}", "silence": silence.reason}
        return json.encode([alert]) if self.wants(announced.risk) else None

    def reminders(self, firing: Iterable[Incident]) -> Iterator[bytes]:
        alerts = [self._alert(incident) for incident in firing if self.wants(incident.risk)]
        for start in range(0, len(alerts), PER_REMINDER):
            yield json.encode(alerts[start : start + PER_REMINDER])

    def send(self, payload: bytes) -> None:
        lease = {"endsAt": iso(time.time() + LEASE)}
        self._http.post(
            self.url.rstrip("/").removesuffix(PATH) + PATH, [lease | alert for alert in json.decode(payload)]
        )

    def send_test(self, firing: Incident, resolved: Incident) -> None:
        """Resolved at once, it would never reach anyone."""
        self.send(json.encode([self._alert(firing, firing.starts_at + TEST_LEASE)]))

    def _labels(self, incident: Incident) -> dict[str, str]:
        # One that was opened before there were fingerprints keeps its labels, or the upgrade would page again.
        identity = {"fingerprint": incident.fingerprint} if incident.fingerprint else self._origin(incident)
        labels = {
            "alertname": "QuadwatchIncident",
            "site": self.settings.site_name,
            **identity,
            "severity": "critical" if incident.risk == "high" else "warning",
            "risk": incident.risk,
            "kind": incident.kind,
            "zone": incident.zone,
            "building": incident.building,
            "category": next((each.category or each.kind.category for each in incident.conditions), None),
        }
        return {name: value for name, value in labels.items() if value}

    def _origin(self, incident: Incident) -> dict[str, str]:
        return {"gateway": self.settings.prefix, "incident": incident.id}

    def _alert(self, incident: Incident, ends_at: float | None = None) -> dict[str, Any]:
        starts_at = min(incident.starts_at, time.time())  # after the clock is set back, it must still precede the end
        more = len(incident.devices) - DEVICES_NAMED
        devices = ", ".join(incident.devices[:DEVICES_NAMED]) + (f" and {more} more" if more > 0 else "")
        alert = {
            "labels": self._labels(incident),
            "annotations": {"summary": incident.summary, **self._origin(incident)}
            | ({"devices": devices} if devices else {}),
            "startsAt": iso(starts_at),
            "endsAt": None if ends_at is None else iso(max(ends_at, starts_at)),
            "generatorURL": link(self.settings, incident.id),
        }
        return {name: value for name, value in alert.items() if value is not None}
