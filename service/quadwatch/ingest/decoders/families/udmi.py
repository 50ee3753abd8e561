"""UDMI: `.../devices/<id>/events/pointset`, and set points in `.../devices/<id>/config`.

On a site's own broker, the topics begin with `/r/<registry>/d/<id>`.
"""

from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.payload import Body, Family, Payload, Readings, Topic, part

_CHANNELS = ("events", "config", "state")


def _address(levels: list[str]) -> tuple[str, list[str]] | None:
    for at in (len(levels) - 3, len(levels) - 4):
        if at < 0 or levels[at + 2] not in _CHANNELS:
            continue
        if levels[at] == "devices" or (at >= 2 and (levels[at - 2], levels[at]) == ("r", "d")):
            return levels[at + 1], levels[at + 2 :]
    return None


def owns(topic: Topic) -> bool:
    return _address(topic.levels) is not None


def decode(payload: Payload) -> Readings | None:
    device, channel = _address(payload.levels) or ("", [])
    body = payload.body
    if channel[0] == "events" and "points" in body:
        return {device: _points(payload, part(body, "points"), "present_value")}
    if channel[0] == "config" and "pointset" in body:
        payload.kind = "command"
        return {device: _points(payload, part(body, "pointset", "points"), "set_value")}
    return {} if "version" in body and "timestamp" in body else None


def _points(payload: Payload, points: Body, key: str) -> list[Row]:
    time = payload.time(payload.body)
    return [row for name, point in points.items() for row in payload.rows(name, part(point).get(key), time)]


FAMILY = Family("udmi", decode, owns)
