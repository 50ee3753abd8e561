"""A paho client with the login and TLS of the settings."""

import ssl
from typing import TypeVar

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from quadwatch.domain.errors import UsageError
from quadwatch.settings.broker import BrokerSettings, broker_address

V5, V311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
AnyClient = TypeVar("AnyClient", bound=Client)


def configured_client(
    settings: BrokerSettings, client_id: str, protocol: MQTTProtocolVersion, persistent: bool
) -> Client:
    """Not yet connected."""
    return build(Client, settings, client_id, protocol, persistent)


def build(
    kind: type[AnyClient], settings: BrokerSettings, client_id: str, protocol: MQTTProtocolVersion, persistent: bool
) -> AnyClient:
    """Files are read each time, so a renewed password or certificate needs no restart."""
    clean = None if protocol == V5 else not persistent
    client = kind(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean,
        protocol=protocol,
        reconnect_on_failure=False,
        manual_ack=persistent,
    )
    if settings.username:
        client.username_pw_set(settings.username, _password(settings))
    if broker_address(settings.broker).tls:
        try:
            context = ssl.create_default_context(cafile=settings.ca_file)
            if settings.cert_file:
                context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # never a prompt
        except OSError as error:
            raise UsageError(f"cannot use ca_file, cert_file or key_file: {error}") from None
        client.tls_set_context(context)
    return client


def _password(settings: BrokerSettings) -> str | None:
    if settings.password_file is None:
        return settings.password.get_secret_value() if settings.password else None
    try:
        return settings.password_file.read_text(encoding="utf-8-sig").strip("\r\n")
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UsageError(f"cannot read password_file {settings.password_file}: {why}") from None
