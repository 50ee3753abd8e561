"""Ready-made rows of the activity log."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings, claimed_device, signed
from quadwatch.ingest.decoders.secrets import scrubbed
from quadwatch.ingest.decoders.values import as_name

LONGEST_KIND = 64


def decode(payload: Payload) -> Readings | None:
    if not payload.mentions(b'"attribute"'):
        return None
    items = payload.json if isinstance(payload.json, list) else [payload.body]
    if not items or not all(
        isinstance(item, dict) and as_name(item.get("attribute")) and "value" in item for item in items
    ):
        return None
    payload.count(len(items))
    readings: Readings = {}
    for item in items:
        rows = payload.rows(as_name(item["attribute"]) or "", item["value"], payload.time(item))
        payload.measured_in(rows, item.get("unit"))
        for row in rows:
            row.message = message_kind(item.get("message"), payload.kind)
            row.activity = as_name(item.get("activity"))
        readings.setdefault(claimed_device(item) or payload.topic, []).extend(signed(rows, item.get("principal")))
    return readings


def message_kind(given: object, default: str = "data") -> str:
    kind = (as_name(given) or default)[:LONGEST_KIND]
    return kind.lower() if kind.lower() in ("data", "command") else scrubbed(kind)


FAMILY = Family("activity-row", decode)
