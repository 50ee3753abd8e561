"""The Frigate recorder: tracked objects on `frigate/events`, and counts on `frigate/<camera>/<label>`."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic, part, without
from quadwatch.ingest.decoders.values import as_name

BASE = "frigate"
_NOT_READINGS = ("id", "camera", "path_data", "thumbnail")


def owns(topic: Topic) -> bool:
    return len(topic.levels) > 1 and topic.levels[0] == BASE and topic.levels[1:] != ["available"]


def decode(payload: Payload) -> Readings:
    _, camera, *path = payload.levels
    if camera == "events" and not path:
        after = part(payload.body, "after")
        rows = payload.fields(without(after, *_NOT_READINGS), payload.clock(after.get("frame_time")))
        name = as_name(after.get("camera"))
        return {name: [row for row in rows if not row.attribute.endswith(("_time", ".id"))]} if name else {}
    if not path or path[-1] == "snapshot":
        return {}
    return {camera: payload.whole(".".join(path).removesuffix(".state"))}


FAMILY = Family("frigate", decode, owns, BASE)
