"""Home Assistant's statestream: `homeassistant/<domain>/<object>/<attribute>`, and its discovery."""

from collections.abc import Callable

from quadwatch.domain.meanings import Claim
from quadwatch.ingest.decoders.descriptions import of_device, of_series
from quadwatch.ingest.decoders.families import home_assistant_discovery
from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic
from quadwatch.ingest.decoders.values import from_text

BASE = "homeassistant"
_DESCRIPTIONS = frozenset(
    """config last_changed last_updated last_reported last_reset friendly_name icon entity_picture device_class
    state_class attribution supported_features supported_color_modes options editable restored""".split()  # noqa: SIM905
)
_STATE_CLAIMS: dict[str, Callable[[str], Claim]] = {
    "unit_of_measurement": lambda text: of_series("message", unit=text),
    "device_class": lambda text: of_series("message", quantity=None if from_text(text) is None else text),
    "friendly_name": lambda text: of_device("message", name=text),
}
_POSITIONS = ("latitude", "longitude", "altitude")


def owns(topic: Topic) -> bool:
    return topic.levels[0] == BASE and len(topic.levels) + (topic.kind == "command") > 3


def decode(payload: Payload) -> Readings:
    *entity, leaf = payload.levels[1:] if len(payload.levels) > 3 else [*payload.levels[1:], "state"]
    if leaf == "config":
        home_assistant_discovery.read(payload, entity[0])
    elif claim := _STATE_CLAIMS.get(leaf):
        payload.describe(f"{payload.sent_topic.rpartition('/')[0]}/state", (), claim(payload.text))
    if leaf in _DESCRIPTIONS or leaf in _POSITIONS:
        return {}
    return {".".join(entity): payload.whole(leaf, under="" if leaf == "state" else leaf)}


FAMILY = Family("home-assistant", decode, owns, BASE)
