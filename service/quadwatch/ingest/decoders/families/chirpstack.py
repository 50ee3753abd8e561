"""ChirpStack: `application/<application>/device/<eui>/event/<type>`."""

from quadwatch.ingest.decoders.descriptions import of_device
from quadwatch.ingest.decoders.families.lorawan import device_name, memory_key
from quadwatch.ingest.decoders.payload import Body, Family, Outline, Payload, Readings, Topic, parse_json, part
from quadwatch.ingest.decoders.values import as_name

BASE = "application"


def owns(topic: Topic) -> bool:
    levels = topic.levels
    return len(levels) == 6 and levels[0] == BASE and levels[2] == "device" and levels[4] in ("event", "command")


def decode(payload: Payload) -> Readings:
    if payload.levels[4:] != ["event", "up"]:
        return {}
    body, (_, application, _, eui, *_) = payload.body, payload.levels
    info = part(body, "deviceInfo") or body  # version 3 has it all at the top
    name, title = as_name(info.get("deviceName")) or eui, as_name(info.get("applicationName")) or application
    if tags := {key.lower(): value for key, value in part(info, "tags").items()}:
        building, room = tags.get("building"), tags.get("room", tags.get("area", tags.get("location")))
        payload.about = of_device("discovery", tags.get("name"), building, room)
    payload.shows_life = bool(body)
    rows = payload.fields(part(body, "object") or _object_in_text(body), payload.time(body))
    if (device := device_name(payload, name, application, title, eui)) == name and info is not body:
        payload.outline = Outline(("object",), "time", "deviceInfo", memory_key(device))
    return {device: rows}


def _object_in_text(body: Body) -> Body:
    """Version 3 sends it so, unless it is set to its older format."""
    text = body.get("objectJSON")
    return part(parse_json(text)) if isinstance(text, str) and text.strip() else {}


FAMILY = Family("chirpstack", decode, owns, BASE)
