"""SenML in JSON (RFC 8428), on any topic."""

from typing import Any

from quadwatch.domain.errors import Refused
from quadwatch.ingest.decoders.payload import Body, Family, Payload, Readings
from quadwatch.ingest.decoders.values import as_name, from_json

RELATIVE_BELOW = 2**28
_BASES = ("bn", "bt", "bv", "bs", "bu")
_VALUES = ("v", "vb", "vs", "s", "vd")


def decode(payload: Payload) -> Readings | None:
    pack = payload.json
    if not isinstance(pack, list) or not all(isinstance(record, dict) for record in pack):
        return None
    is_named = any("n" in record or "bn" in record for record in pack)
    if not is_named or not any("bn" in record or not record.keys().isdisjoint(_VALUES) for record in pack):
        return None
    payload.count(len(pack))
    base: Body = {}
    readings: Readings = {}
    for record in pack:
        base |= {key: record[key] for key in _BASES if key in record}
        device = (as_name(base.get("bn")) or "").rstrip(":/") or payload.topic
        time = _sum(base.get("bt"), record.get("t"))
        time = payload.clock(time if time >= RELATIVE_BELOW else payload.received + time)
        name = as_name(record.get("n")) or _name_by_unit(record, base)
        value = _value(record, base)
        total = None if from_json(record.get("s")) is None else _sum(base.get("bs"), record["s"])
        rows = payload.measured_in(payload.rows(name, value, time), record.get("u", base.get("bu")))
        # A sum is in the unit times seconds, so it gets none.
        rows += payload.rows(name if value is None else f"{name}.sum", total, time)
        readings.setdefault(device, []).extend(rows)
    return readings


def _name_by_unit(record: Body, base: Body) -> str:
    """Records with no name are told apart by a unit other than the base unit."""
    unit = as_name(record.get("u"))
    return f"value.{unit}" if unit and unit != base.get("bu", unit) else "value"


def _value(record: Body, base: Body) -> Any:
    value = from_json(record.get("v"))
    if type(value) in (int, float):
        return _sum(base.get("bv"), value)
    return record.get("vb", record.get("vs")) if value is None else value


def _sum(base: object, own: object) -> float:
    numbers = [from_json(number) or 0 for number in (base, own)]
    if isinstance(numbers[0], str) or isinstance(numbers[1], str):
        raise Refused("bad_senml", "a time, base or sum is not a number")
    total = numbers[0] + numbers[1]
    # 20.1 + 0.1 must not become 20.200000000000003.
    return float(f"{total:.15g}") if all(numbers) and isinstance(total, float) else total


FAMILY = Family("senml", decode)
