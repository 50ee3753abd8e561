"""Any other JSON: flat, nested, or a batch of objects."""

from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders import points
from quadwatch.ingest.decoders.descriptions import of_device
from quadwatch.ingest.decoders.payload import (
    BY_PATH,
    ENVELOPE,
    Body,
    Family,
    Payload,
    Readings,
    claimed_device,
    is_named,
    is_wrapper,
    signed,
    without,
)


def decode(payload: Payload) -> Readings | None:
    if payload.json is None:
        return None
    items = payload.json if isinstance(payload.json, list) else [payload.json]
    if not all(isinstance(item, dict) for item in items):
        return {payload.topic: payload.rows("", items, payload.received)}
    payload.count(len(items) - 1)
    payload.outline = BY_PATH
    readings: Readings = {}
    for item in items:
        device, rows = _read(payload, without(item, "principal"))
        readings.setdefault(claimed_device(item) or device, []).extend(signed(rows, item.get("principal")))
    return readings


def _read(payload: Payload, body: Body) -> tuple[str, list[Row]]:
    if is_wrapper(body):
        *device, attribute = payload.levels
        rows = [] if attribute in ENVELOPE else payload.rows(attribute or "value", body, payload.received)
        return "/".join(device) or attribute, payload.availability(body["value"]) or rows
    is_reading = isinstance(payload.json, list) and is_named(body)
    if not is_reading and (name := points.object_name(body)):
        is_reading = not points.is_own_topic(payload.levels, name)
        if not is_reading and not claimed_device(body):
            payload.about = of_device("message", name)
    return payload.topic, payload.rows("", [body] if is_reading else body, payload.received)


FAMILY = Family("json", decode)
