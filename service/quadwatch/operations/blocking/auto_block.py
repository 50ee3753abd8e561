"""Blocks the login behind a confirmed attack, if the settings ask for that.

Invariant: only a principal that a topic rule bound to a login is blocked, and only for what that login itself sent.
"""

import logging
import time
from collections.abc import Iterator

from msgspec import json

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import GATEWAY
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, HOUR
from quadwatch.domain.verdicts import OVER_MQTT, GiveVerdict
from quadwatch.operations.audit import audit
from quadwatch.operations.blocking import blocks
from quadwatch.operations.blocking.blocker import Blocker
from quadwatch.operations.blocking.blocks import Block
from quadwatch.pipeline.output import Output
from quadwatch.settings import Settings
from quadwatch.store import incidents
from quadwatch.store.database import Database, fact, set_fact

log = logging.getLogger(__name__)

ATTACKS = (Kind.POISONING, Kind.NEW_COMMAND, Kind.NEW_PRINCIPAL)  # a faulty sensor is no reason to cut it off
DURATION = HOUR
RECENT = "auto_blocks"  # a fact: when each of the latest incidents led to a block
MAX_REMEMBERED = 1_000


class AutoBlock:
    def __init__(self, settings: Settings, blocker: Blocker) -> None:
        self._settings, self._blocker = settings, blocker

    def reconfigure(self, settings: Settings) -> None:
        self._settings = settings

    def record(self, db: Database, output: Output) -> None:
        if self._settings.auto_block != "off":
            for incident, reason in self._confirmed(db, output):
                if incident.bound and incident.principal and incident.kind in ATTACKS:
                    self._block(db, incident.principal, incident.id, reason)

    def _confirmed(self, db: Database, output: Output) -> Iterator[tuple[Incident, str]]:
        for event in output.commands:
            if isinstance(event, GiveVerdict) and not event.author.endswith(OVER_MQTT):
                verdict = event.verdict
                incident = incidents.get(db, verdict.incident)
                if verdict.is_true and incident and event.time - (incident.ends_at or event.time) < DAY:
                    yield incident, f"{event.author} confirmed incident {incident.id}"
        if self._settings.auto_block == "high":
            for incident in output.incidents:
                if (incident.kind, incident.risk, incident.status) == (Kind.POISONING, "high", "firing"):
                    yield incident, f"incident {incident.id} is a poisoning campaign of high risk"

    def _block(self, db: Database, login: str, incident: str, reason: str) -> None:
        now, recent = time.time(), json.decode(fact(db, RECENT) or "{}", type=dict[str, float])
        standing = blocks.get(db, login)
        # An incident leads to one block, so that an operator's unblock is not undone.
        if incident in recent or (standing and standing.state != "failed"):
            return
        try:
            if sum(now - at < HOUR for at in recent.values()) >= self._settings.auto_blocks_per_hour:
                raise QuadwatchError("auto_blocks_per_hour is reached")
            self._blocker.request(db, Block(login, GATEWAY, reason, now, now + DURATION, incident))
        except QuadwatchError as error:
            log.warning("Did not block %s: %s", login, error)
            audit.append(db, now, "block_withheld", GATEWAY, {"login": login, "incident": incident, "why": str(error)})
        else:
            set_fact(db, RECENT, json.encode(dict([*recent.items(), (incident, now)][-MAX_REMEMBERED:])).decode())
