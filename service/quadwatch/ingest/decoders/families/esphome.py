"""ESPHome: `<prefix>/<type>/<name>/state`. Its `<prefix>/status` is plain availability."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic

_TYPES = frozenset(
    """alarm_control_panel binary_sensor button climate cover date datetime event fan light lock number select sensor
    switch text text_sensor time update valve""".split()  # noqa: SIM905
)
_WITH_PARTS = ("climate", "cover", "fan", "valve")  # these have `<name>/<part>/state` too


def _entity(levels: list[str], kind: str) -> tuple[str, str] | None:
    if kind == "data":
        if levels[-1] != "state":
            return None
        levels = levels[:-1]
    if len(levels) > 2 and levels[-2] in _TYPES:
        return "/".join(levels[:-2]), levels[-1]
    if len(levels) > 3 and levels[-3] in _WITH_PARTS:
        return "/".join(levels[:-3]), ".".join(levels[-2:])
    return None


def _is_chatter(levels: list[str]) -> bool:
    return (len(levels) > 1 and levels[-1] == "debug") or levels[:2] in (["esphome", "discover"], ["esphome", "ping"])


def owns(topic: Topic) -> bool:
    return _is_chatter(topic.levels) or (topic.command in (None, "command") and bool(_entity(topic.levels, topic.kind)))


def decode(payload: Payload) -> Readings:
    if _is_chatter(payload.levels) or not (entity := _entity(payload.levels, payload.kind)):
        return {}
    device, name = entity
    return {device: payload.whole(name)}


FAMILY = Family("esphome", decode, owns)
