"""Axis cameras: `axis/<serial>/event/...`."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic, part
from quadwatch.ingest.decoders.values import as_name

BASE = "axis"


def owns(topic: Topic) -> bool:
    return len(topic.levels) > 2 and topic.levels[0] == BASE and topic.levels[2] == "event"


def decode(payload: Payload) -> Readings | None:
    body, serial = payload.body, payload.levels[1]
    if isinstance(body.get("connected"), bool):
        # The last will is written at connect time, so its time stamp is of no use.
        return {serial: payload.online(body["connected"])}
    if "message" not in body:
        return None
    event = (as_name(body.get("topic")) or payload.topic).rpartition("/")[2]
    time, data = payload.time(body), part(body, "message", "data")
    return {serial: [row for key, value in data.items() for row in payload.rows(f"{event}.{key}", value, time)]}


FAMILY = Family("axis", decode, owns, BASE)
