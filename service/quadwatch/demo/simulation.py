"""Connects the simulated campus to a data folder and to a broker."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from quadwatch.demo import story
from quadwatch.demo.campus import Campus
from quadwatch.demo.faults import Fault, overlaid, traffic
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Message
from quadwatch.ingest.mqtt.client import configured_client
from quadwatch.settings import Settings
from quadwatch.settings.broker import broker_address

CONNECT_TIME = 30.0


def past(campus: Campus, now: float) -> Iterator[Message]:
    for _, messages in _chapters(campus, now):
        yield from messages


def learn_past(
    settings: Settings, campus: Campus, now: float, announce: Callable[[Fault], None], alert: Callable[[Incident], None]
) -> float:
    """Replay the week before `now` into the data folder, telling of it as it goes. Returns the time that it reaches."""
    from quadwatch.runtime.engine import Engine, Step
    from quadwatch.runtime.replay import Player
    from quadwatch.store.database import REPLAYED, set_fact

    def tell(steps: Iterator[Step]) -> None:
        for step in steps:
            for incident in step.output.incidents:
                alert(incident)

    with closing(Engine(settings)) as engine:
        player = Player(engine)
        for fault, messages in _chapters(campus, now):
            if fault:
                announce(fault)
            tell(player.play(messages))
        end = max(now, time.time())  # learning took a while, and the campus went on
        tell(player.play(traffic(campus, story.earlier(campus, now), now, end)))
        tell(player.finish())
        set_fact(engine.db, REPLAYED, "no")  # its incidents have been told, so they go on and are not opened anew
    return end


def _chapters(campus: Campus, now: float) -> Iterator[tuple[Fault | None, Iterator[Message]]]:
    """The past, cut where each fault begins, and where the rest of the campus joins the first."""
    faults, joined = story.earlier(campus, now), now - story.PAST + story.OPENING
    by_start = {fault.start: fault for fault in faults}
    for start, end in pairwise(sorted([*by_start, joined, now])):
        yield by_start.get(start), overlaid(campus.messages(max(start, joined), end), faults, start, end)


@contextmanager
def publishing(settings: Settings) -> Iterator[Callable[[Message], None]]:
    """Yields a function that publishes to the broker, and fails once the connection is gone."""
    client = configured_client(settings, f"simulator-{secrets.token_hex(6)}", MQTTProtocolVersion.MQTTv311, False)
    answered, answers = threading.Event(), list[ReasonCode]()

    def on_connect(_: Client, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        answers.append(reason)
        answered.set()

    def publish(message: Message) -> None:
        if client.publish(message.topic, message.payload, qos=1).rc:
            raise QuadwatchError(f"the simulator lost its connection to {settings.broker}")

    client.on_connect = on_connect
    host, port, _ = broker_address(settings.broker)
    try:
        client.connect(host, port)
    except OSError as error:
        raise QuadwatchError(f"cannot connect to {settings.broker}: {error}") from None
    client.loop_start()
    try:
        if not answered.wait(CONNECT_TIME):
            raise QuadwatchError(f"{settings.broker} did not answer")
        if answers[0].is_failure:
            raise QuadwatchError(f"{settings.broker} refused the connection: {answers[0]}")
        yield publish
    finally:
        client.disconnect()
        client.loop_stop()
