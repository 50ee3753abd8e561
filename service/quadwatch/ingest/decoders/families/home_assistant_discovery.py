"""Home Assistant's discovery: one entity, or a device with its `components`."""

import re

from quadwatch.domain.comparisons import UNFOLLOWED
from quadwatch.domain.kinds import DANGERS, PROBLEM, TAMPER
from quadwatch.domain.meanings import Claim, Role
from quadwatch.ingest.decoders.descriptions import Availability, Path, of_device, of_flag, of_series
from quadwatch.ingest.decoders.families.flag_templates import as_comparison
from quadwatch.ingest.decoders.limits import DEEPEST, LONGEST_TEXT, LONGEST_TOPIC
from quadwatch.ingest.decoders.payload import Body, Payload, objects, part
from quadwatch.ingest.decoders.values import from_json

_LONG_KEYS = {
    "avty": "availability",
    "avty_t": "availability_topic",
    "avty_tpl": "availability_template",
    "cmps": "components",
    "curr_temp_t": "current_temperature_topic",
    "curr_temp_tpl": "current_temperature_template",
    "dev": "device",
    "dev_cla": "device_class",
    "p": "platform",
    "pl_avail": "payload_available",
    "pl_not_avail": "payload_not_available",
    "pl_off": "payload_off",
    "pl_on": "payload_on",
    "sa": "suggested_area",
    "stat_t": "state_topic",
    "stat_val_tpl": "state_value_template",
    "t": "topic",
    "temp_stat_t": "temperature_state_topic",
    "temp_stat_tpl": "temperature_state_template",
    "temp_unit": "temperature_unit",
    "unit_of_meas": "unit_of_measurement",
    "val_tpl": "value_template",
}
_STEP = r"""\.get\(['"]([^'"]*+)['"](?:,[^()]*+)?\)|\.(\w++)|\[['"]([^'"]*+)['"]\]|\[([0-9]{1,2})\]"""
# A template that calculates gives another number than the one that is stored, so its unit would be wrong.
_SAME_VALUE = r"\s*+\|\s*+(?:float|int|round|default|is_defined|trim|string|lower|upper)\b(?:\([^()]*+\))?"
_TEMPLATE = re.compile(rf"\{{\{{-?\s*+(?:value_json(?P<steps>(?:{_STEP})*+)|value)(?:{_SAME_VALUE})*+\s*+-?\}}\}}")
_FIELD = re.compile(rf"value_json(?:{_STEP})++")
_THERMOSTAT: dict[str, Role | None] = {"current_temperature": None, "temperature_state": "set_point"}
_ALARMS = (*(each for each in DANGERS if each != "cold"), TAMPER, PROBLEM)  # its "cold" is mostly the weather
_NOT_QUANTITIES = ("battery", "power", "light", "cold")  # of a binary sensor, they mean "low" or "detected"


def read(payload: Payload, platform: str) -> None:
    config = _spelled_out(payload.document())
    if platform != "device":
        _read_entity(payload, platform, config)
        return
    shared = {key: value for key, value in config.items() if key in _LONG_KEYS.values() or key == "~"}
    for entity in map(_spelled_out, part(config, "components").values()):
        payload.count(1)
        _read_entity(payload, entity.get("platform"), shared | entity)


def _read_entity(payload: Payload, platform: object, config: Body) -> None:
    device = _spelled_out(config.get("device"))
    whole = of_device("discovery", device.get("name"), room=device.get("suggested_area"))
    for key, template, claim in _values(platform, config):
        if not (topic := _topic(config.get(key), config)):
            continue
        path = _path(template)
        if path is not None:
            payload.describe(topic, path, claim)
        elif "value_json" in str(template):
            path = ("any",)  # enough to find the device
        payload.describe(topic, path or (), whole)
        _read_availability(payload, config, topic, path or ())


def _values(platform: object, config: Body) -> list[tuple[str, object, Claim]]:
    """For each value of the entity: the key of its topic, its template, and what it is."""
    if platform in ("climate", "water_heater"):
        unit = config.get("temperature_unit")
        return [
            (f"{key}_topic", config.get(f"{key}_template"), of_series("discovery", "temperature", unit, role=role))
            for key, role in _THERMOSTAT.items()
        ]
    quantity = config.get("device_class") if platform in ("sensor", "binary_sensor", "number") else None
    label = config.get("name")
    is_alarm = platform == "binary_sensor" and quantity in _ALARMS
    if platform == "binary_sensor" and from_json(config.get("payload_on")) == 0 and not is_alarm:
        quantity = label = None  # the stored value means the opposite
    elif platform == "binary_sensor" and quantity in _NOT_QUANTITIES:
        quantity = None
    role: Role | None = "set_point" if platform == "number" else "alarm" if is_alarm else None
    claim = of_series("discovery", quantity, config.get("unit_of_measurement"), label, role)
    template = config.get("value_template", config.get("state_value_template"))
    on, off = config.get("payload_on", "ON"), config.get("payload_off", "OFF")
    if is_alarm and _path(template) is None:
        text = str(template)[:LONGEST_TEXT]
        if not (compared := as_comparison(text, on)) or _path(compared[0]) is None:
            field = match[0] if (match := _FIELD.search(text)) else "value"
            return [("state_topic", f"{{{{ {field} }}}}", of_flag(of_series("discovery"), UNFOLLOWED, None, False))]
        template, on = compared
    if platform in ("binary_sensor", "switch"):
        claim = of_flag(claim, on, off, platform == "switch")
    return [("state_topic", template, claim)]


def _read_availability(payload: Payload, config: Body, state_topic: str, state_path: Path) -> None:
    single = config | {"topic": config.get("availability_topic"), "value_template": config.get("availability_template")}
    for each in (single, *map(_spelled_out, objects(config.get("availability")))):
        payload.count(1)
        topic, path = _topic(each.get("topic"), config), _path(each.get("value_template"))
        words = str(each.get("payload_available", "online")), str(each.get("payload_not_available", "offline"))
        if topic and path is not None and max(map(len, words)) <= LONGEST_TEXT:
            payload.availabilities.append(Availability(state_topic, state_path, topic, path, *words))


def _spelled_out(node: object) -> Body:
    return {_LONG_KEYS.get(key, key): value for key, value in part(node).items()}


def _topic(given: object, config: Body) -> str | None:
    if not isinstance(given, str) or len(given) > LONGEST_TOPIC:
        return None
    if isinstance(base := config.get("~"), str) and len(base) <= LONGEST_TOPIC:
        given = base + given[1:] if given.startswith("~") else given[:-1] + base if given.endswith("~") else given
    return None if {"+", "#"} & set(given.split("/")) else given


def _path(template: object) -> Path | None:
    """None for a template that does more than pick a value."""
    if template is None:
        return ()
    is_short = isinstance(template, str) and len(template) <= LONGEST_TEXT
    if not is_short or not (match := _TEMPLATE.fullmatch(str(template).strip())):
        return None
    steps = re.findall(_STEP, match["steps"] or "")
    return tuple(int(index) if index else "".join(keys) for *keys, index in steps) if len(steps) <= DEEPEST else None
