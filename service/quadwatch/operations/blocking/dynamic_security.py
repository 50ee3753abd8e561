"""Commands to Mosquitto's dynamic security. Each connects anew, so the powerful login is seldom in use."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, Struct, json
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from quadwatch.domain.errors import QuadwatchError
from quadwatch.ingest.mqtt.client import configured_client
from quadwatch.settings import Settings
from quadwatch.settings.broker import broker_address

TOPIC = "$CONTROL/dynamic-security/v1"
ANSWER_TIME = 5.0
NO_SUCH_LOGIN = "Client not found"


class Declined(QuadwatchError):
    """The broker answered, and did nothing. After any other error, the outcome is unknown."""


class _Response(Struct, rename="camel"):
    correlation_data: str = ""
    error: str | None = None
    data: dict[str, Any] = {}


class _Responses(Struct):
    responses: list[_Response]


def is_disabled(settings: Settings, login: str) -> bool:
    return bool(_call(settings, "getClient", login).get("client", {}).get("disabled"))


def disable(settings: Settings, login: str) -> None:
    _call(settings, "disableClient", login)


def enable(settings: Settings, login: str) -> None:
    try:
        _call(settings, "enableClient", login)
    except Declined as error:
        if NO_SUCH_LOGIN not in str(error):  # a login that is gone needs no enabling
            raise


def _call(settings: Settings, command: str, login: str) -> dict[str, Any]:
    token, answers = secrets.token_hex(8), list[_Response]()
    request = json.encode({"commands": [{"command": command, "username": login, "correlationData": token}]})

    def check(step: str, reasons: Sequence[ReasonCode]) -> bool:
        if failed := [reason for reason in reasons if reason.is_failure]:
            answers.append(_Response(error=f"{settings.block_username} may not {step} ({failed[0]})"))
        return not failed

    def received(_: Client, __: Any, message: MQTTMessage) -> None:
        with suppress(DecodeError):
            responses = json.decode(message.payload, type=_Responses).responses
            answers.extend(response for response in responses if response.correlation_data == token)

    own = {"username": settings.block_username, "password": settings.block_password, "password_file": None}
    client = configured_client(
        settings.model_copy(update=own), f"quadwatch-block-{token}", MQTTProtocolVersion.MQTTv5, False
    )
    client.on_connect = lambda *a: check("connect", [a[3]]) and client.subscribe(f"{TOPIC}/response", 1)  # type: ignore[assignment]
    client.on_subscribe = lambda *a: check(f"read {TOPIC}/response", a[3]) and client.publish(TOPIC, request, 1)  # type: ignore[assignment]
    client.on_publish = lambda *a: check(f"write {TOPIC}", [a[3]])  # type: ignore[assignment]
    client.on_message = received
    deadline = time.monotonic() + ANSWER_TIME
    try:
        client.connect(*broker_address(settings.broker)[:2])
        while not answers and time.monotonic() < deadline and not client.loop(0.1):
            pass
    except OSError as error:
        raise QuadwatchError(f"no connection to {settings.broker}: {error}") from None
    finally:
        client.disconnect()
    if not answers:
        raise QuadwatchError(f"{settings.broker} did not answer; is Mosquitto's dynamic security plugin loaded?")
    if answers[0].error:
        raise Declined(f"the broker declined: {answers[0].error}")
    return answers[0].data
