"""EMQX's client events. It has none for a refused login."""

from msgspec import MsgspecError, Struct, json

from quadwatch.domain.broker import Activity, ClientEvent

PREFIX = "$SYS/brokers/"
_REASONS = {
    "normal": Activity.DISCONNECT,
    "kicked": Activity.DISCONNECT,
    "takenover": Activity.TAKEN_OVER,
    "takeovered": Activity.TAKEN_OVER,
    "discarded": Activity.TAKEN_OVER,
    "frame_error": Activity.BAD_PACKET,
    "frame_too_large": Activity.BAD_PACKET,
    "protocol_error": Activity.BAD_PACKET,
}


class _Event(Struct):
    clientid: str
    username: str | None = None
    ipaddress: str = ""
    reason: object = None


_decode = json.Decoder(_Event).decode


def read(topic: str, payload: bytes) -> ClientEvent | None:
    """The client's id is also in the topic, where it could add levels. So only the last level is read."""
    what = topic.rpartition("/")[2]
    if what not in ("connected", "disconnected"):
        return None
    try:
        event = _decode(payload)
    except (MsgspecError, UnicodeError, RecursionError):
        return None
    activity = Activity.CONNECT if what == "connected" else _REASONS.get(str(event.reason), Activity.CONNECTION_LOST)
    login = "" if event.username in (None, "undefined") else str(event.username)
    return ClientEvent(activity, event.clientid, login, event.ipaddress)
