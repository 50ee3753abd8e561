"""ChirpStack: `application/<application>/device/<eui>/event/<type>`."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic, part
from quadwatch.ingest.decoders.values import as_name

BASE = "application"


def claims(topic: Topic) -> bool:
    levels = topic.levels
    return len(levels) == 6 and levels[0] == BASE and levels[2] == "device" and levels[4] in ("event", "command")


def decode(payload: Payload) -> Readings:
    if payload.levels[4:] != ["event", "up"]:
        return {}
    body = payload.body
    # Version 3 has the name at the top.
    name = as_name(part(body, "deviceInfo").get("deviceName")) or as_name(body.get("deviceName"))
    return {name or payload.levels[3]: payload.fields(part(body, "object"), payload.time(body))}


FAMILY = Family("chirpstack", decode, claims, BASE)
