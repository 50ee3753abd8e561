"""OwnTracks phones: `owntracks/<user>/<device>`. They are known by their payload on other topics too."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings, signed, without

BASE = "owntracks"
_REPORTS = ("location", "transition", "waypoint", "steps", "beacon")
_WITH_POSITIONS = ("location", "transition", "waypoint", "waypoints")
_NOT_READINGS = ("_type", "_id", "tid", "wtst", "created_at", "topic")
# A list of what may stay, since regions, addresses and network names all tell where someone is.
_NOT_POSITIONS = frozenset(("online", "batt", "bs", "conn", "acc", "vac", "t", "m", "event", "steps", "action"))


def decode(payload: Payload) -> Readings | None:
    is_home = len(payload.levels) > 2 and payload.levels[0] == BASE
    if not is_home and not payload.mentions(b'"_type"'):
        return None
    items = payload.json if isinstance(payload.json, list) else [payload.body]
    reports = [item for item in items if isinstance(item, dict) and "_type" in item]
    if not is_home and not any(item["_type"] in _WITH_POSITIONS for item in reports):
        return None
    rows = []
    for item in reports:
        payload.count(1)
        if item["_type"] == "lwt":
            rows += payload.online(False)  # its `tst` is when the phone connected
        elif item["_type"] in _REPORTS:
            rows += payload.rows("", without(item, *_NOT_READINGS), payload.received)
        elif item["_type"] == "cmd":
            rows += payload.rows("action", item.get("action"), payload.received)
    if not is_home:
        return {payload.topic: rows}
    return {"/".join(payload.levels[1:3]): rows if payload.kind == "command" else signed(rows, payload.levels[1])}


def without_positions(readings: Readings) -> Readings:
    return {device: [row for row in rows if row.attribute in _NOT_POSITIONS] for device, rows in readings.items()}


FAMILY = Family("owntracks", decode, base=BASE)
