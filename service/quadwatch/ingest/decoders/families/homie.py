"""Homie 3 to 5: `homie/[5/]<device>/<node>/<property>`."""

from quadwatch.ingest.decoders.descriptions import of_device, of_series
from quadwatch.ingest.decoders.limits import LONGEST_NAME
from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic, part

BASE = "homie"
_IS_ONLINE = {"ready": True, "lost": False, "disconnected": False}


def owns(topic: Topic) -> bool:
    return len(topic.levels) > 2 and topic.levels[0] == BASE


def decode(payload: Payload) -> Readings:
    device, *path = payload.levels[2 if payload.levels[1] == "5" and len(payload.levels) > 3 else 1 :]
    if path == ["$state"] and (is_online := _IS_ONLINE.get(payload.text.lower())) is not None:
        return {device: payload.online(is_online)}
    if path[:1] == ["$stats"] or (path == ["$state"] and payload.text == "alert"):
        payload.shows_life = True
        return {device: []}
    if any(level.startswith("$") for level in payload.levels):
        _describe(payload, path)
        return {}
    return {device: payload.whole(".".join(path))}


def _describe(payload: Payload, path: list[str]) -> None:
    """Versions 3 and 4 have a topic for each fact, and version 5 has one document."""
    above = payload.sent_topic.rpartition("/")[0]
    if path == ["$name"]:
        payload.describe(f"{above}/any/any", (), of_device("discovery", payload.text))
    elif path[2:] == ["$unit"]:
        payload.describe(above, (), of_series("discovery", unit=payload.text))
    elif path[2:] == ["$name"]:
        payload.describe(above, (), of_series("discovery", label=payload.text))
    elif path == ["$description"]:
        document = part(payload.document())
        payload.describe(f"{above}/any/any", (), of_device("discovery", document.get("name")))
        for node_id, node in part(document, "nodes").items():
            for property_id, facts in part(node, "properties").items():
                claim = of_series("discovery", unit=part(facts).get("unit"), label=part(facts).get("name"))
                payload.describe(f"{above}/{node_id[:LONGEST_NAME]}/{property_id}", (), claim)


FAMILY = Family("homie", decode, owns, BASE)
