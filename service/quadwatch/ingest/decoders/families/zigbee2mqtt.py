"""Zigbee2MQTT: `zigbee2mqtt/<name>`, where the name may have several levels."""

from quadwatch.domain.meanings import Meaning
from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.descriptions import FixedMeanings
from quadwatch.ingest.decoders.families import zigbee2mqtt_bridge
from quadwatch.ingest.decoders.payload import BY_PATH, Family, Payload, Readings, Topic, without

BASE = "zigbee2mqtt"
# Not `voltage`, which is a battery's in mV or the mains' in V: only the bridge's list of devices tells.
_MEANINGS = FixedMeanings(
    {
        "^(?:local_)?temperature": Meaning("temperature", "°C"),
        "^device_temperature": Meaning("temperature", "°C", "device"),
        "^(?:current|occupied|unoccupied)_(?:heating|cooling)_setpoint": Meaning("temperature", "°C", role="set_point"),
        "^humidity": Meaning("humidity", "%"),
        "^pressure": Meaning("atmospheric_pressure", "hPa"),
        "^co2": Meaning("carbon_dioxide", "ppm"),
        "^co": Meaning("carbon_monoxide", "ppm"),
        "^pm25": Meaning("pm25", "µg/m³"),
        "^illuminance_lux": Meaning("illuminance", "lx"),
        "^battery": Meaning("battery", "%"),
        "^power": Meaning("power", "W"),
        "^current": Meaning("current", "A"),
        "^energy": Meaning("energy", "kWh"),
    }
)


def owns(topic: Topic) -> bool:
    return len(topic.levels) > 1 and topic.levels[0] == BASE


def decode(payload: Payload) -> Readings:
    levels = payload.levels[1:]
    if levels[0] == "bridge":
        zigbee2mqtt_bridge.read(payload, levels[1:])
        return {f"{BASE}/bridge": _availability(payload)} if levels == ["bridge", "state"] else {}
    if len(levels) > 1 and "get" in levels[1:][-2:]:
        return {}
    if len(levels) > 1 and levels[-1] == "availability":
        return {"/".join(levels[:-1]): _availability(payload)}
    if len(levels) > 2 and levels[-2] == "set":
        payload.kind = "command"
        return {"/".join(levels[:-2]): payload.whole(levels[-1])}
    if payload.json is not None:
        payload.outline = BY_PATH
        return {"/".join(levels): payload.rows("", without(payload.body, "update"), payload.received)}
    if payload.kind == "command" or len(levels) == 1:
        return {"/".join(levels): payload.whole("state")}
    # The attribute output mode, and actions, put each value on a topic of its own.
    return {} if levels[-1].startswith("update-") else {"/".join(levels[:-1]): payload.whole(levels[-1])}


def _availability(payload: Payload) -> list[Row]:
    return payload.availability(payload.body.get("state", payload.text))


FAMILY = Family("zigbee2mqtt", decode, owns, BASE, _MEANINGS)
