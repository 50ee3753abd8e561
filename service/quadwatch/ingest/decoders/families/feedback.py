"""Occupants' activity labels, on `<device>/feedback`."""

from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic, signed, without
from quadwatch.ingest.decoders.values import as_name, from_text


def owns(topic: Topic) -> bool:
    return topic.is_forced or (len(topic.levels) > 1 and topic.levels[-1] == "feedback")


def decode(payload: Payload) -> Readings | None:
    if payload.json is None and (not isinstance(from_text(payload.text), str) or payload.availability(payload.text)):
        return None  # actuators report their position as feedback too
    items = payload.json if isinstance(payload.json, list) else [payload.json or {"activity": payload.text}]
    if payload.json == {} or not all(
        isinstance(item, dict) and ("activity" in item or "principal" in item) for item in items
    ):
        return None
    rows: list[Row] = []
    for item in items:
        payload.count(1)
        label, time = as_name(item.get("activity")), payload.time(item)
        if label and from_text(label) is None:
            label = None
        own = [Row(time, "activity", label, payload.kind)] if label else []
        own += payload.rows("", without(item, "activity", "principal"), time)
        for row in own:
            row.activity = label
        rows += signed(own, item.get("principal"))
    return {payload.topic.removesuffix("/feedback"): rows}


FAMILY = Family("feedback", decode, owns)
