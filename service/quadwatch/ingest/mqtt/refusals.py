"""Why a broker or its certificate was not accepted, and what to do about it."""

import ssl
from typing import NamedTuple

from paho.mqtt.reasoncodes import ReasonCode

WRONG_VERSION, NOT_AUTHORIZED, TAKEN_OVER = "Unsupported protocol version", "Not authorized", "Session taken over"
NO_RETAIN, NO_QOS = "Retain not supported", "QoS not supported"
STRICT_X509_ERRORS = range(78, 95)  # OpenSSL's codes for the checks that Python makes from 3.13 on
STRICT_X509_ADVICE = (
    "From 3.13 on, Python holds certificates to RFC 5280, which many private CAs do not meet. Issue the CA's "
    "certificate again from the same key, with `basicConstraints=critical,CA:TRUE` and "
    "`keyUsage=critical,keyCertSign,cRLSign`, and give the broker's an `authorityKeyIdentifier`."
)

_BAD_LOGIN = ("the login", "Check QUADWATCH_USERNAME and QUADWATCH_PASSWORD.")
_BUSY = ("the connection", "The broker is overloaded, starting or at a limit. Its own log says which.")
_MOVED = ("the connection", "Set --broker to the address that has taken its place.")
_REFUSALS = {
    NOT_AUTHORIZED: _BAD_LOGIN,
    "Bad user name or password": _BAD_LOGIN,
    "Bad authentication method": ("the login", "Quadwatch logs in with a password or a client certificate only."),
    "Banned": ("the login", "Ask the broker's administrator to lift the ban."),
    "Client identifier not valid": ("the client id", "Set client_id to one that the broker allows."),
    "Server unavailable": _BUSY,
    "Server busy": _BUSY,
    "Quota exceeded": _BUSY,
    "Connection rate exceeded": _BUSY,
    "Use another server": _MOVED,
    "Server moved": _MOVED,
    "Topic name invalid": ("the last will", "Set prefix to a topic that the broker allows."),
}


class Refusal(NamedTuple):
    what: str  # follows "the broker"
    advice: str

    def __str__(self) -> str:
        return f"{self.what}. {self.advice}"


def explain_refusal(reason: ReasonCode) -> Refusal:
    """Of a CONNACK."""
    refused, advice = _REFUSALS.get(str(reason), ("the connection", "The broker's own log may say more."))
    return Refusal(f"refused {refused} ({reason})", advice)


def is_too_strict(error: BaseException | None) -> bool:
    return isinstance(error, ssl.SSLCertVerificationError) and error.verify_code in STRICT_X509_ERRORS


def explain_error(error: BaseException) -> str:
    return f"{error}. {STRICT_X509_ADVICE}" if is_too_strict(error) else str(error)


def how_to_subscribe(refused: str, username: str | None) -> str:
    if refused != "#":
        return "Allow it in the broker's ACL, or change --topic."
    rule = f'{{allow, {{username, "{username or "NAME"}"}}, subscribe, ["#"]}}.'
    return (
        "Name your topics, as in --topic 'campus/#', or allow it in the broker's ACL. "
        f"EMQX refuses # by default: put `{rule}` first in its acl.conf."
    )
