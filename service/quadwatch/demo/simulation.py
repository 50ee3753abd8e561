"""Connects the simulated campus to a data folder and to a broker."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from quadwatch.demo import story
from quadwatch.demo.campus import Campus
from quadwatch.demo.faults import traffic
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.rows import Message
from quadwatch.ingest.mqtt.client import configured_client
from quadwatch.settings import Settings
from quadwatch.settings.broker import broker_address

CONNECT_TIME = 30.0


def past(campus: Campus, end: float) -> Iterator[Message]:
    return traffic(campus, story.earlier(campus, end), end - story.PAST, end)


def learn_past(settings: Settings, campus: Campus, advance: Callable[[int], None]) -> float:
    """Replay the past into the data folder, and return the time that it reaches. `advance` is given seconds."""
    from quadwatch.runtime.engine import Engine
    from quadwatch.runtime.replay import replay

    began = end = time.time()

    def up_to_now() -> Iterator[Message]:
        nonlocal end
        yield from past(campus, began)
        end = time.time()  # learning took a while, and the campus went on
        yield from campus.messages(began, end)

    with closing(Engine(settings)) as engine:
        reached = int(began - story.PAST)
        for _ in replay(engine, up_to_now()):
            step = max(0, int(engine.pipeline.state.now) - reached)
            reached += step
            advance(step)
    return end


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
