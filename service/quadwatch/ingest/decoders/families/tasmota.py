"""Tasmota: `tele|stat|cmnd/<name>/<leaf>`, or the name first."""

from quadwatch.domain.meanings import Meaning
from quadwatch.ingest.decoders.descriptions import FixedMeanings, of_device
from quadwatch.ingest.decoders.limits import LONGEST_NAME, LONGEST_TOPIC
from quadwatch.ingest.decoders.payload import BY_PATH, Family, Payload, Readings, Topic, part
from quadwatch.ingest.decoders.values import as_name

_PREFIXES = ("tele", "stat", "cmnd")
_CHANNEL = r"(?:\.\d)?"
_MEANINGS = FixedMeanings(
    {
        r"ESP32\.Temperature": Meaning("temperature", context="device"),
        r"Temperature\d?": Meaning("temperature"),
        "Humidity": Meaning("humidity", "%"),
        "Pressure|SeaPressure": Meaning("atmospheric_pressure"),
        "Illuminance": Meaning("illuminance", "lx"),
        "CarbonDioxide": Meaning("carbon_dioxide", "ppm"),
        rf"ENERGY\.(?:Total|Today|Yesterday|ImportActive|ExportActive){_CHANNEL}": Meaning("energy", "kWh"),
        rf"ENERGY\.Period{_CHANNEL}": Meaning("energy", "Wh"),
        rf"ENERGY\.Power{_CHANNEL}": Meaning("power", "W"),
        rf"ENERGY\.ApparentPower{_CHANNEL}": Meaning("apparent_power", "VA"),
        rf"ENERGY\.ReactivePower{_CHANNEL}": Meaning("reactive_power", "var"),
        rf"ENERGY\.Factor{_CHANNEL}": Meaning("power_factor"),
        rf"ENERGY\.Voltage{_CHANNEL}": Meaning("voltage", "V"),
        rf"ENERGY\.Current{_CHANNEL}": Meaning("current", "A"),
        rf"ENERGY\.Frequency{_CHANNEL}": Meaning("frequency", "Hz"),
        r"Wifi\.Signal": Meaning("signal_strength", "dBm"),
        r"Wifi\.RSSI": Meaning("signal_strength", "%"),  # a quality, despite its name
    }
)
# One key beside the sensors gives the unit for all of them.
_UNIT_KEYS = {
    "TempUnit": ("Temperature", "Temperature1", "Temperature2", "Temperature3", "Temperature4", "DewPoint"),
    "PressureUnit": ("Pressure",),
}


def owns(topic: Topic) -> bool:
    levels = topic.levels
    if levels[:2] == ["tasmota", "discovery"]:
        return True
    if len(levels) < 3 or not (prefixes := set(_PREFIXES).intersection(levels[:-1])):
        return False
    # Deep in a topic, `stat` is a common word. Tasmota's own leaves are in capitals.
    return len(levels) == 3 or levels[0] in _PREFIXES or "cmnd" in prefixes or levels[-1].isupper() or topic.is_forced


def decode(payload: Payload) -> Readings:
    *name, leaf = payload.levels
    if name[:2] == ["tasmota", "discovery"] and leaf == "config":
        _read_discovery(payload)
    if name[:2] == ["tasmota", "discovery"] or leaf in ("discovery", "LOGGING"):
        return {}
    prefix = next(level for level in name if level in _PREFIXES)
    name.remove(prefix)
    if prefix == "cmnd":
        if payload.text == "?":
            return {}  # it only asks, as an empty one does
        payload.kind = "command"
    rows, payload.outline = payload.whole(leaf, under=""), BY_PATH
    sensors = part(payload.body, "StatusSNS") or payload.body
    for key, endings in _UNIT_KEYS.items():
        if key in sensors:
            payload.measured_in([row for row in rows if row.attribute.endswith(endings)], sensors[key])
    return {"/".join(name): [row for row in rows if not row.attribute.endswith("TotalStartTime")]}


def _read_discovery(payload: Payload) -> None:
    config = part(payload.document())
    topic, names = as_name(config.get("ft")) or "%prefix%/%topic%/", config.get("fn")
    mac = as_name(config.get("mac")) or ""
    tokens = {"prefix": "tele", "topic": config.get("t"), "hostname": config.get("hn"), "id": mac[-6:]}
    for token, value in tokens.items():
        topic = topic[:LONGEST_TOPIC].replace(f"%{token}%", (as_name(value) or "")[:LONGEST_NAME])
    given = [config.get("dn"), *(names[:1] if isinstance(names, list) else ())]
    if name := next((name for name in given if name and name != "Tasmota"), None):  # which is the factory's name
        payload.describe(f"{topic.rstrip('/')}/SENSOR", ("any",), of_device("discovery", name))


FAMILY = Family("tasmota", decode, owns, meanings=_MEANINGS)
