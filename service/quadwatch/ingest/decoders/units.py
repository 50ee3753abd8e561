"""Which readings of a message its unit keys speak of."""

from typing import Any

from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.points import VALUE_KEYS

UNIT_KEYS = ("unit", "units", "Unit", "uom", "unit_of_measurement")
UNIT_ENDINGS = ("Unit", "_unit", "_units")


def labelled(node: dict[str, Any], key: str, prefix: str, rows: list[Row]) -> list[tuple[Row, object]]:
    """The rows of an object that its unit key speaks of, each with its unit. Their names begin with `prefix`."""
    label = node[key]
    numbers = {row.attribute[len(prefix) :]: row for row in rows if type(row.value) in (int, float)}
    if isinstance(label, dict):
        return [(row, label[name]) for name, row in numbers.items() if name in label]
    if key in UNIT_KEYS:
        stem = next((each for each in VALUE_KEYS if each in node), "")
        names = [] if stem and node[stem] is None else list(numbers)
    else:
        stem = key.removesuffix("Unit").removesuffix("_unit").removesuffix("_units")
        names = [name for name in numbers if name.startswith(stem)]
    if stem in numbers:
        return [(numbers[stem], label)]
    return [(numbers[names[0]], label)] if len(names) == 1 else []
