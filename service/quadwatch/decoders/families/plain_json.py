"""Any other JSON: flat, nested, or a batch of objects."""

from quadwatch.decoders.payload import DEVICE_KEYS, ENVELOPE, Payload, Readings, is_named


def decode(payload: Payload) -> Readings | None:
    body = payload.json
    is_batch = isinstance(body, list) and all(isinstance(item, dict) and not is_named(item) for item in body)
    if isinstance(body, list) and not is_batch:
        return {payload.topic: list(payload.rows("", body, payload.received))}
    readings: Readings = {}
    for item in body if is_batch else [body]:
        device = next((str(item[key]) for key in DEVICE_KEYS if isinstance(item.get(key), str | int)), None)
        if item.keys() - ENVELOPE == {"value"}:
            head, _, attribute = payload.topic.rpartition("/")
            device, rows = device or head or attribute, payload.rows(attribute, item["value"], payload.time(item))
        else:
            rows = payload.rows("", item, payload.time(item))
        readings.setdefault(device or payload.topic, []).extend(rows)
    return readings
