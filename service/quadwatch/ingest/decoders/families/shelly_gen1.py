"""First-generation Shelly: `shellies/<id>/<path>`."""

from quadwatch.ingest.decoders.families.shelly_meanings import GEN1
from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic

BASE = "shellies"


def owns(topic: Topic) -> bool:
    return topic.levels[0] == BASE


def decode(payload: Payload) -> Readings:
    if len(payload.levels) == 1 or payload.levels[-1] == "announce":
        return {}
    _, device, *path = payload.levels
    if not path:
        return {device: payload.whole("command" if payload.kind == "command" else "state", under="")}
    return {device: payload.whole(".".join(path))}


FAMILY = Family("shelly-gen1", decode, owns, BASE, GEN1)
