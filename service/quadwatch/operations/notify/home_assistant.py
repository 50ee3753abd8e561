"""Home Assistant's MQTT discovery: a problem sensor for each building, and two for the gateway's health.

These topics only mirror the present state, so they skip the outbox and are published afresh at each connection.
"""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from hashlib import blake2b
from importlib.metadata import version
from typing import Any

from msgspec import json

from quadwatch.domain.incidents import Condition
from quadwatch.domain.rows import RANK
from quadwatch.ingest.mqtt.connection import Connection
from quadwatch.operations.notify import silences
from quadwatch.operations.notify.deliveries import Deliveries
from quadwatch.operations.notify.notifications import LONGEST_LINE, cut
from quadwatch.operations.service import Service
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from quadwatch.store.database import Database, fact, set_fact

UPDATE_EVERY = 5.0  # seconds
DEVICES_AT_ONCE = 1_000  # whose buildings are looked up between two batches
MAX_BUILDINGS = 100
PUBLISHED = "home_assistant_topics"  # a fact, so that what is no longer wanted can be cleared after a restart
VERSION = version("quadwatch")


class HomeAssistant(Service):
    def __init__(
        self,
        db: Database,
        settings: Settings,
        connection: Connection,
        deliveries: Deliveries,
        pipeline: Callable[[], Pipeline],
    ) -> None:
        self._db, self._connection, self._deliveries, self._pipeline = db, connection, deliveries, pipeline
        self._topics: set[str] = set(json.decode(fact(db, PUBLISHED) or "[]"))
        self._sent: dict[str, bytes] = {}  # on this connection
        self._rounds = 0
        self.reconfigure(settings)

    def reconfigure(self, settings: Settings) -> None:
        self._settings, self._due = settings, 0.0
        self._search: Iterator[set[str] | None] | None = None

    def poll(self, now: float) -> None:
        if not (self._settings.home_assistant or self._topics) or self._connection.room <= 0:
            return
        if time.monotonic() >= self._due:
            search, self._search = self._search or self._find_buildings(), None
            if (buildings := next(search)) is None:
                self._search = search
            else:
                self._due = time.monotonic() + UPDATE_EVERY
                self._publish(self._wanted(buildings) if self._settings.home_assistant else {})

    def _find_buildings(self) -> Iterator[set[str] | None]:
        pipeline, found = self._pipeline(), set()
        for count, device in enumerate(list(pipeline.site.devices.values()), 1):
            if building := pipeline.inventory.place(device.name, device.zone).building:
                found.add(building)
            if len(found) >= MAX_BUILDINGS:  # devices are in their order of arrival, so newcomers displace no one
                break
            if count % DEVICES_AT_ONCE == 0:
                yield None
        yield found

    def _publish(self, wanted: dict[str, bytes]) -> None:
        connection = self._connection
        if connection.rounds != self._rounds:
            self._sent, self._rounds = {}, connection.rounds
        # An empty message on its discovery topic removes a sensor.
        for topic, payload in (dict.fromkeys(sorted(self._topics), b"") | wanted).items():
            if self._sent.get(topic) != payload:
                connection.publish(topic, payload, True, None)
        self._sent = wanted
        if self._topics != wanted.keys():
            set_fact(self._db, PUBLISHED, json.encode(sorted(wanted)).decode())
            self._topics = set(wanted)

    def _wanted(self, buildings: set[str]) -> dict[str, bytes]:
        troubles, status = self._troubles(), f"{self._settings.prefix}/status"
        online = {
            "device_class": "connectivity",
            "state_topic": status,
            "payload_on": "online",
            "payload_off": "offline",
        }
        problems = [f"{each.name}: {each.problem}" for each in self._deliveries.states() if each.problem]
        own = self._state([each for each in troubles[None] if (each.category or each.kind.category) == "gateway"])
        wanted = self._discovery("online", "Online", online)
        wanted |= self._problem_sensor(
            "gateway", "Gateway", own | {"receivers": problems} | ({"state": "ON"} if problems else {})
        )
        wanted |= self._problem_sensor("site", "Site", self._state(troubles[None]))
        for building in sorted(buildings):
            wanted |= self._problem_sensor(f"building_{_slug(building)}", building, self._state(troubles[building]))
        return wanted

    def _troubles(self) -> dict[str | None, list[Condition]]:
        """The worst unsilenced condition of each open incident: by building, and under None for the whole site."""
        in_force = silences.active(self._db, time.time())
        found: dict[str | None, list[Condition]] = defaultdict(list)
        for case in self._pipeline().tracker.state.open.values():
            heard, silence = silences.as_heard(in_force, case.incident)
            current = [] if silence else [each for each in heard.conditions if not each.is_over]
            worst = {place: each for each in reversed(current) for place in (each.building, None)}
            for place, condition in worst.items():
                found[place].append(condition)
        return found

    def _state(self, troubles: list[Condition]) -> dict[str, Any]:
        worst = max(troubles, key=lambda each: (RANK[each.risk], each.starts_at), default=None)
        return {
            "state": "ON" if worst and RANK[worst.risk] >= RANK[self._settings.notify_risk] else "OFF",
            "high": sum(each.risk == "high" for each in troubles),
            "medium": sum(each.risk == "medium" for each in troubles),
            "summary": worst and cut(worst.summary, LONGEST_LINE),
        }

    def _problem_sensor(self, key: str, name: str, state: dict[str, Any]) -> dict[str, bytes]:
        prefix = self._settings.prefix
        topic = f"{prefix}/home_assistant/{key}"
        fields = {
            "device_class": "problem",
            "state_topic": topic,
            "value_template": "{{ value_json.state }}",
            "json_attributes_topic": topic,
            "availability_topic": f"{prefix}/status",
        }
        return self._discovery(key, name, fields) | {topic: json.encode(state)}

    def _discovery(self, key: str, name: str, fields: dict[str, str]) -> dict[str, bytes]:
        settings, gateway = self._settings, _slug(self._settings.prefix)
        title = "Quadwatch" if gateway == "quadwatch" else f"Quadwatch {settings.prefix.removeprefix('quadwatch/')}"
        device = {"identifiers": [f"quadwatch_{gateway}"], "name": title, "sw_version": VERSION}
        device |= {"configuration_url": settings.console_url} if settings.console_url else {}
        config = {
            "name": cut(name, LONGEST_LINE),
            "unique_id": f"quadwatch_{gateway}_{key}",
            "device": device,
            **fields,
        }
        return {f"{settings.own_discovery}/{gateway}_{key}/config": json.encode(config)}


def _slug(name: str) -> str:
    """A discovery topic allows only ASCII letters, digits, _ and -. The digest keeps two such spellings apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:40]
    return plain if plain == name else f"{plain}_{blake2b(name.encode(), digest_size=3).hexdigest()}"
