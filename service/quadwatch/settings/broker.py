"""Settings for the connection to the broker."""

from contextlib import suppress
from typing import Annotated, Any, NamedTuple, Self
from urllib.parse import SplitResult, quote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, FilePath, SecretStr, TypeAdapter, model_validator
from pydantic_settings import NoDecode

from quadwatch.settings.section import Section

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
LONGEST_CLIENT_ID = 128  # characters


class Address(NamedTuple):
    host: str
    port: int
    tls: bool = False


def broker_address(url: str) -> Address:
    if "@" in url:
        raise ValueError("give the login as QUADWATCH_USERNAME and QUADWATCH_PASSWORD, where `ps` cannot show it")
    with suppress(ValueError):  # urllib's own message quotes the text, which may be a misplaced password
        parts = _parts(url)
        if parts.scheme in DEFAULT_PORTS and parts.hostname and not parts.query:
            return Address(parts.hostname, parts.port or DEFAULT_PORTS[parts.scheme], parts.scheme in ("mqtts", "wss"))
    raise ValueError("expected mqtt://HOST:PORT or mqtts://HOST:PORT, or for WebSockets ws:// or wss://HOST:PORT/PATH")


def websocket_path(url: str) -> str | None:
    """None where the broker is reached over plain TCP or TLS."""
    parts = _parts(url)
    return quote(parts.path or "/mqtt", safe="/%$") if parts.scheme in ("ws", "wss") else None


def _parts(url: str) -> SplitResult:
    return urlsplit(url if "://" in url else f"mqtt://{url}")


def _check_url(url: str) -> str:
    broker_address(url)
    return url


def _check_filter(text: str) -> str:
    if text.startswith("$share/"):
        raise ValueError("a shared subscription splits a device's messages; give each gateway its own buildings")
    *inner, last = text.split("/")
    wild = [level for level in inner if level != "+"] + ([] if last in ("+", "#") else [last])
    if not text or any("+" in level or "#" in level for level in wild):
        raise ValueError(f"{text!r} is not a topic filter: + stands for a whole level, and # comes last")
    return text


def _check_prefix(text: str) -> str:
    if not text or text.startswith("$") or text.endswith("/") or "+" in text or "#" in text:
        raise ValueError("a prefix is one or more plain topic levels, such as quadwatch/north")
    return text


def _check_client_id(text: str) -> str:
    if not 0 < len(text) <= LONGEST_CLIENT_ID or not text.isprintable() or set(text) & set("/+# "):
        raise ValueError(f"a client id is 1 to {LONGEST_CLIENT_ID} characters, without spaces, /, + or #")
    return text


def split_list(value: Any) -> Any:
    """A variable holds a list as JSON or with commas."""
    if not isinstance(value, str):
        return value
    return (
        TypeAdapter(list[Any]).validate_json(value) if value.startswith("[") else [v.strip() for v in value.split(",")]
    )


class BrokerSettings(Section):
    broker: Annotated[str, AfterValidator(_check_url)] = "mqtt://localhost:1883"
    """`mqtts://` uses TLS. `ws://` and `wss://` use WebSockets, on `/mqtt` unless a path is given."""
    topic: Annotated[
        tuple[Annotated[str, AfterValidator(_check_filter)], ...], NoDecode, BeforeValidator(split_list)
    ] = Field(default=("#",), min_length=1)
    """The filters to subscribe to. Shared subscriptions are refused, since they split a device's messages."""
    prefix: Annotated[str, AfterValidator(_check_prefix)] = "quadwatch"
    """The topic below which this gateway publishes. Give each gateway its own."""
    client_id: Annotated[str, AfterValidator(_check_client_id)] | None = None
    """Made once and kept, unless you give one. A new id loses what the broker queued for the old one."""
    username: str | None = None
    """The gateway's login."""
    password: SecretStr | None = None
    """Best given as `QUADWATCH_PASSWORD`."""
    password_file: FilePath | None = None
    """A file that holds the password instead."""
    ca_file: FilePath | None = None
    """A private certificate authority, in place of the system's."""
    cert_file: FilePath | None = None
    """A client certificate."""
    key_file: FilePath | None = None
    """Its key, without a passphrase."""

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        if (self.password or self.password_file) and not self.username:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if (self.ca_file or self.cert_file) and not broker_address(self.broker).tls:
            raise ValueError(
                "ca_file and cert_file are for TLS: the broker's address must start with mqtts:// or wss://"
            )
        return self
