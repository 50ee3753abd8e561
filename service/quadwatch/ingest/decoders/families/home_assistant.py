"""Home Assistant's statestream: `homeassistant/<domain>/<object>/<attribute>`."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic

BASE = "homeassistant"
_DESCRIPTIONS = frozenset(
    """config last_changed last_updated last_reported last_reset friendly_name icon entity_picture device_class
    state_class attribution supported_features supported_color_modes options editable restored""".split()  # noqa: SIM905
)
_POSITIONS = ("latitude", "longitude", "altitude")


def claims(topic: Topic) -> bool:
    return topic.levels[0] == BASE and len(topic.levels) + (topic.kind == "command") > 3


def decode(payload: Payload) -> Readings:
    *entity, leaf = payload.levels[1:] if len(payload.levels) > 3 else [*payload.levels[1:], "state"]
    if leaf in _DESCRIPTIONS or leaf in _POSITIONS:
        return {}
    return {".".join(entity): payload.whole(leaf, under="" if leaf == "state" else leaf)}


FAMILY = Family("home-assistant", decode, claims, BASE)
