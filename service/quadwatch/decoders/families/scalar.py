"""A bare value, named by the last level of its topic."""

from quadwatch.decoders.payload import Payload, Readings
from quadwatch.domain.rows import Row


def decode(payload: Payload) -> Readings | None:
    if payload.json is not None:
        return None
    device, _, attribute = payload.topic.rpartition("/")
    if payload.text.lower() in ("online", "offline"):
        return {device or attribute: [Row(payload.received, "online", payload.text.lower() == "online")]}
    return {device or attribute: list(payload.rows(attribute, payload.text, payload.received))}
