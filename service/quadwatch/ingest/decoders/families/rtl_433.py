"""rtl_433: every radio device that a receiver hears, on `rtl_433/<host>/events`."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic, without
from quadwatch.ingest.decoders.values import as_name

BASE = "rtl_433"
_NAME = ("model", "channel", "id")


def owns(topic: Topic) -> bool:
    return len(topic.levels) > 1 and topic.levels[0] == BASE


def decode(payload: Payload) -> Readings | None:
    leaf = payload.levels[-1]
    if leaf in (*_NAME, "mic", "states"):
        return {}
    if "model" not in payload.body:
        return None
    device = "/".join(filter(None, (as_name(payload.body.get(key)) for key in _NAME)))
    return {device: payload.rows("", without(payload.body, *_NAME, "mic"), payload.received)}


FAMILY = Family("rtl_433", decode, owns, BASE)
