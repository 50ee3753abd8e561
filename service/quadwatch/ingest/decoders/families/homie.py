"""Homie 3 to 5: `homie/[5/]<device>/<node>/<property>`."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic

BASE = "homie"
_IS_ONLINE = {"ready": True, "lost": False, "disconnected": False}


def claims(topic: Topic) -> bool:
    return len(topic.levels) > 2 and topic.levels[0] == BASE


def decode(payload: Payload) -> Readings:
    device, *path = payload.levels[2 if payload.levels[1] == "5" and len(payload.levels) > 3 else 1 :]
    if path == ["$state"] and (is_online := _IS_ONLINE.get(payload.text.lower())) is not None:
        return {device: payload.online(is_online)}
    if any(level.startswith("$") for level in payload.levels):
        return {}
    return {device: payload.whole(".".join(path))}


FAMILY = Family("homie", decode, claims, BASE)
