"""What Zigbee2MQTT's bridge says of its devices: what each exposes, and their renames."""

from quadwatch.ingest.decoders.descriptions import Path, of_device, of_flag, of_series
from quadwatch.ingest.decoders.limits import DEEPEST, LONGEST_NAME
from quadwatch.ingest.decoders.payload import Body, Payload, objects, part
from quadwatch.ingest.decoders.values import as_name

_ANY: Path = ("any",)
_PUBLISHED, _SETTABLE = 1, 2  # bits of a feature's `access`


def read(payload: Payload, path: list[str]) -> None:
    base = payload.sent_topic.removesuffix("/".join(["bridge", *path]))
    if path == ["devices"]:
        for device in objects(payload.document()):
            _read_device(payload, base, device)
    elif path == ["response", "device", "rename"] and (answer := part(payload.document())).get("status") == "ok":
        old, new = (as_name(part(answer, "data").get(key)) for key in ("from", "to"))
        if old and new:
            payload.describe(base + new, _ANY, of_device("discovery"), base + old)


def _read_device(payload: Payload, base: str, device: Body) -> None:
    name, address = as_name(device.get("friendly_name")), as_name(device.get("ieee_address"))
    if not name or len(name) > LONGEST_NAME or device.get("type") == "Coordinator":
        return
    old = None
    if address and len(address) <= LONGEST_NAME:  # it shows a rename that was made while no one listened
        key = f"zigbee {base}{address}"
        if (old := payload.memory.get(key, str)) != name:
            payload.memory.put(key, name)
    claim = of_device("discovery", device.get("description"))
    payload.describe(base + name, _ANY, claim, base + old if old and old != name else None)
    _read_features(payload, base + name, (), part(device, "definition").get("exposes"), 0)


def _read_features(payload: Payload, topic: str, path: Path, features: object, depth: int) -> None:
    for feature in objects(features) if depth < DEEPEST else ():
        name, access = as_name(feature.get("property")), feature.get("access")
        own = (*path, name) if name else path
        if "features" in feature:
            _read_features(payload, topic, own, feature["features"], depth + 1)
        elif name and feature.get("type") == "binary" and isinstance(access, int) and name.endswith("alarm"):
            on, off = feature.get("value_on"), feature.get("value_off")
            payload.describe(topic, own, of_flag(of_series("discovery"), on, off, bool(access & _SETTABLE)))
        elif name and feature.get("type") == "numeric" and isinstance(access, int) and access & _PUBLISHED:
            is_set_point = access & _SETTABLE and "setpoint" in name
            unit, label = feature.get("unit"), feature.get("label")
            payload.describe(
                topic, own, of_series("discovery", None, unit, label, "set_point" if is_set_point else None)
            )
