"""A paho client with the login, transport and TLS of the settings."""

import secrets
import select
import ssl
from contextlib import suppress
from typing import TypeVar

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion

from quadwatch.domain.errors import UsageError
from quadwatch.settings.broker import BrokerSettings, broker_address, websocket_path

V5, V311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
AnyClient = TypeVar("AnyClient", bound=Client)
WAKE_UP_BYTES = 4096


class PollingClient(Client):
    """Waits with poll(). paho's select() fails on a descriptor above 1023, as a busy process has."""

    def wait(self, timeout: float) -> bool:
        """Waits until there is something to read or queued data can be written, and answers whether it can read."""
        if (sock := self.socket()) is None:
            return False
        if hasattr(sock, "pending") and sock.pending():  # decrypted already, so the descriptor does not show it
            return True
        poller, wake_up = select.poll(), self._sockpairR
        poller.register(sock, select.POLLIN | select.POLLOUT * self.want_write())
        if wake_up:  # another thread has queued a packet
            poller.register(wake_up, select.POLLIN)
        events = dict(poller.poll(timeout * 1000))
        if wake_up and wake_up.fileno() in events:
            with suppress(BlockingIOError):
                wake_up.recv(WAKE_UP_BYTES)
        return bool(events.get(sock.fileno(), 0) & ~select.POLLOUT)

    def _loop(self, timeout: float = 1.0) -> MQTTErrorCode:
        try:
            is_readable = self.wait(timeout)
        except (OSError, ValueError):  # another thread has closed the socket
            return MQTTErrorCode.MQTT_ERR_CONN_LOST
        if is_readable and ((code := self.loop_read()) or self.socket() is None):
            return code
        if self.want_write() and ((code := self.loop_write()) or self.socket() is None):
            return code
        return self.loop_misc()


def visitor_id(settings: BrokerSettings, letter: str) -> str:
    """For a short connection beside the gateway's own, which the same id would throw out."""
    return f"{settings.client_id or 'quadwatch'}-{secrets.token_hex(4)}-{letter}"


def configured_client(
    settings: BrokerSettings, client_id: str, protocol: MQTTProtocolVersion, persistent: bool
) -> Client:
    """Not yet connected."""
    return build(PollingClient, settings, client_id, protocol, persistent)


def build(
    kind: type[AnyClient], settings: BrokerSettings, client_id: str, protocol: MQTTProtocolVersion, persistent: bool
) -> AnyClient:
    """Files are read each time, so a renewed password or certificate needs no restart."""
    clean = None if protocol == V5 else not persistent
    path = websocket_path(settings.broker)
    client = kind(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean,
        protocol=protocol,
        transport="websockets" if path else "tcp",
        reconnect_on_failure=False,
        manual_ack=persistent,
    )
    if path:
        client.ws_set_options(path)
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
