"""Ready-made rows of the activity log."""

from quadwatch.decoders.payload import Payload, Readings


def decode(payload: Payload) -> Readings | None:
    items = payload.json if isinstance(payload.json, list) else [payload.json]
    if not all(isinstance(item, dict) and "attribute" in item and "value" in item for item in items):
        return None
    readings: Readings = {}
    for item in items:
        for row in payload.rows(str(item["attribute"]), item["value"], payload.time(item)):
            row.message = str(item.get("message") or payload.kind)
            row.principal, row.activity = (str(item[k]) if item.get(k) else None for k in ("principal", "activity"))
            readings.setdefault(str(item.get("device") or payload.topic), []).append(row)
    return readings
