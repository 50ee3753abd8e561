"""Tasmota: `tele|stat|cmnd/<name>/<leaf>`, or the name first."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic

_PREFIXES = ("tele", "stat", "cmnd")


def claims(topic: Topic) -> bool:
    levels = topic.levels
    if levels[:2] == ["tasmota", "discovery"]:
        return True
    if len(levels) < 3 or not (prefixes := set(_PREFIXES).intersection(levels[:-1])):
        return False
    # Deep in a topic, `stat` is a common word. Tasmota's own leaves are in capitals.
    return len(levels) == 3 or levels[0] in _PREFIXES or "cmnd" in prefixes or levels[-1].isupper() or topic.is_forced


def decode(payload: Payload) -> Readings:
    *name, leaf = payload.levels
    if name[:2] == ["tasmota", "discovery"] or leaf in ("discovery", "LOGGING"):
        return {}
    prefix = next(level for level in name if level in _PREFIXES)
    name.remove(prefix)
    if prefix == "cmnd":
        payload.kind = "command"
    rows = payload.whole(leaf, under="")
    return {"/".join(name): [row for row in rows if not row.attribute.endswith("TotalStartTime")]}


FAMILY = Family("tasmota", decode, claims)
