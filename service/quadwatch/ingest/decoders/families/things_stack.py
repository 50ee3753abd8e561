"""The Things Stack: `v3/<application>/devices/<id>/up`."""

from quadwatch.ingest.decoders.families.lorawan import device_name, memory_key
from quadwatch.ingest.decoders.payload import Family, Outline, Payload, Readings, Topic, part
from quadwatch.ingest.decoders.values import as_name

BASE = "v3"


def owns(topic: Topic) -> bool:
    return len(topic.levels) > 4 and topic.levels[0] == BASE and topic.levels[2] == "devices"


def decode(payload: Payload) -> Readings:
    if payload.levels[4:] != ["up"]:
        return {}
    uplink = part(payload.body, "uplink_message")
    ids, application = part(payload.body, "end_device_ids"), payload.levels[1]
    name = as_name(ids.get("device_id")) or payload.levels[3]
    device = device_name(payload, name, application, application.partition("@")[0], as_name(ids.get("dev_eui")))
    if device == name:
        readings = "uplink_message", "decoded_payload"
        payload.outline = Outline(readings, "received_at", "end_device_ids", memory_key(device))
    payload.shows_life = bool(uplink)
    time = payload.clock(payload.body.get("received_at") or uplink.get("received_at"))
    return {device: payload.fields(part(uplink, "decoded_payload"), time)}


FAMILY = Family("things-stack", decode, owns, BASE)
