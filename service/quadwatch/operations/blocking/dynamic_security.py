"""Commands to Mosquitto's dynamic security. Each connects anew, so the powerful login is seldom in use.

The plugin can also block a login that it does not keep: one of the password file, or of a client certificate. It is
asked before those, so a disabled stand-in of the same name shuts the login out. A certificate skips that check, and
is stopped by the stand-in's role, which denies every topic. A broker allows stand-ins by having that role.
"""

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
STAND_IN_ROLE = "quadwatch-blocked"


class Declined(QuadwatchError):
    """The broker answered, and did nothing. After any other error, the outcome is unknown."""


class _Response(Struct, rename="camel"):
    correlation_data: str = ""
    error: str | None = None
    data: dict[str, Any] = {}


class _Responses(Struct):
    responses: list[_Response]


def is_disabled(settings: Settings, login: str) -> bool:
    client = _look_up(settings, login)
    if client is not None:
        return bool(client.get("disabled"))
    try:
        _call(settings, "getRole", rolename=STAND_IN_ROLE)
    except Declined:
        raise Declined(f"the broker declined: {NO_SUCH_LOGIN}") from None
    return False


def disable(settings: Settings, login: str) -> None:
    if _look_up(settings, login) is None:
        _call(settings, "createClient", username=login, roles=[{"rolename": STAND_IN_ROLE}])
    _call(settings, "disableClient", username=login)


def enable(settings: Settings, login: str) -> None:
    if client := _look_up(settings, login):  # a login that is gone needs no enabling
        is_stand_in = [role.get("rolename") for role in client.get("roles", ())] == [STAND_IN_ROLE]
        _call(settings, "deleteClient" if is_stand_in else "enableClient", username=login)


def _look_up(settings: Settings, login: str) -> dict[str, Any] | None:
    try:
        return dict(_call(settings, "getClient", username=login).get("client", {}))
    except Declined as error:
        if NO_SUCH_LOGIN not in str(error):
            raise
        return None


def _call(settings: Settings, command: str, **arguments: object) -> dict[str, Any]:
    token, answers = secrets.token_hex(8), list[_Response]()
    request = json.encode({"commands": [{"command": command, **arguments, "correlationData": token}]})

    def check(step: str, reasons: Sequence[ReasonCode]) -> bool:
        if failed := [reason for reason in reasons if reason.is_failure]:
            answers.append(_Response(error=f"{settings.block_username} may not {step} ({failed[0]})"))
        return not failed

    def received(_: Client, __: Any, message: MQTTMessage) -> None:
        with suppress(DecodeError):
            responses = json.decode(message.payload, type=_Responses).responses
            answers.extend(response for response in responses if response.correlation_data == token)

    own = {
        "username": settings.block_username,
        "password": settings.block_password,
        "password_file": settings.block_password_file,
    }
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
