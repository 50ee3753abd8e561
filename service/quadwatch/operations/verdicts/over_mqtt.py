"""Verdicts on `<prefix>/verdicts/<name>`, if the settings allow them. Only the broker's access list guards them."""

import logging
import secrets
from collections import deque
from typing import Annotated, Any

from msgspec import DecodeError, Meta, Struct, json
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTProtocolVersion

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.times import HOUR
from quadwatch.domain.verdicts import LONGEST_NOTE, OVER_MQTT
from quadwatch.ingest.mqtt.client import configured_client
from quadwatch.operations.service import Service, Submit
from quadwatch.operations.verdicts import verdicts
from quadwatch.operations.verdicts.service import verdict_on, with_reopening
from quadwatch.settings import Settings
from quadwatch.settings.broker import broker_address
from quadwatch.store.database import Database

log = logging.getLogger(__name__)

MAX_PER_HOUR = 120
MAX_WAITING = 100
LONGEST_NAME = 64


class _Said(Struct):
    id: Annotated[str, Meta(max_length=64)]
    verdict: bool
    note: Annotated[str, Meta(max_length=LONGEST_NOTE)] = ""
    revision: Annotated[int, Meta(ge=1)] | None = None


class MqttVerdicts(Service):
    _client: Client | None = None

    def __init__(self, db: Database, settings: Settings, submit: Submit) -> None:
        self._db, self._prefix, self._submit = db, settings.prefix, submit
        self._waiting: deque[MQTTMessage] = deque(maxlen=MAX_WAITING)
        self._taken_at: deque[float] = deque(maxlen=MAX_PER_HOUR)
        if settings.mqtt_verdicts:
            name = f"quadwatch-verdicts-{secrets.token_hex(6)}"
            client = self._client = configured_client(settings, name, MQTTProtocolVersion.MQTTv311, False)
            client.on_connect = lambda *_: self._subscribe(client)
            client.on_message = self._received
            client._reconnect_on_failure = True  # paho takes this only in the constructor
            client.reconnect_delay_set(1, 5)
            client.connect_async(*broker_address(settings.broker)[:2])
            client.loop_start()

    def poll(self, now: float) -> None:
        for _ in range(len(self._waiting)):
            message = self._waiting.popleft()
            try:
                self._take(message, now)
            except (DecodeError, UnicodeError, QuadwatchError) as error:
                log.warning("Ignored a verdict over MQTT: %s", error)

    def close(self) -> None:
        if self._client:
            self._client.disconnect()

    def _subscribe(self, client: Client) -> None:
        client.subscribe(f"{self._prefix}/verdicts/+", 1)

    def _received(self, _: Client, __: Any, message: MQTTMessage) -> None:
        if not message.retain:  # it would come again at every start, and undo a revocation
            self._waiting.append(message)

    def _take(self, message: MQTTMessage, now: float) -> None:
        said = json.decode(message.payload, type=_Said)
        standing = verdicts.on(self._db, said.id)
        if standing and not standing.author.endswith(OVER_MQTT):
            raise QuadwatchError(f"{standing.author}, who was logged in, has already judged {said.id}")
        if len(self._taken_at) == MAX_PER_HOUR and now - self._taken_at[0] < HOUR:
            raise QuadwatchError(f"more than {MAX_PER_HOUR} came in an hour")
        author = message.topic.rpartition("/")[2][:LONGEST_NAME] + OVER_MQTT
        given = verdict_on(self._db, said.id, said.verdict, author, said.note, now, said.revision)
        self._submit(with_reopening(self._db, given))
        self._taken_at.append(now)
