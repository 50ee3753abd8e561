"""What is known of each series, as records and as the rows of the spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args

from quadwatch.domain.devices import Device
from quadwatch.domain.meanings import Relation
from quadwatch.inventory.inventory import Inventory
from quadwatch.inventory.serving import INFERRED
from quadwatch.inventory.spreadsheet import escaped
from quadwatch.inventory.statements import AUTHORITY, PLACE_FACTS, SERIES_FACTS
from quadwatch.settings.spreadsheet import COLUMNS, SheetRow, guarded

Line = dict[str, Any]


def names(inventory: Inventory, devices: Mapping[str, Device]) -> list[str]:
    return sorted({*devices, *inventory.retained()})


def lines_of(inventory: Inventory, devices: Mapping[str, Device], name: str) -> Iterator[Line]:
    """One for each series of a device. There are none for a device that is not known."""
    if device := devices.get(name):
        zone, attributes = device.zone, list(device.series)
    elif retained := inventory.state.retained.get(name):
        zone, attributes = retained.zone, retained.attributes
    else:
        return
    zone = inventory.zone(name, zone)
    place, changes = inventory.place(name, zone), inventory.unit_changes(name)
    for attribute in sorted(attributes):
        meaning, sources = inventory.meaning(name, attribute), inventory.sources(name, attribute)
        partners = {each: inventory.partner(name, attribute, each) for each in get_args(Relation)}
        equipment = inventory.equipment_of(name, attribute)
        link = inventory.link_source(equipment.id) if equipment else None
        yield {
            "device": name,
            "attribute": attribute,
            **{fact: getattr(place, fact) for fact in PLACE_FACTS},
            **{fact: getattr(meaning, fact) for fact in SERIES_FACTS},
            "equipment": equipment and equipment.id,
            "equipment_kind": equipment and equipment.kind,
            "served_by": inventory.served_by(equipment.id) if equipment else [],
            "source": max(
                (sources[fact] for fact in SERIES_FACTS if fact in sources), key=AUTHORITY.index, default=None
            ),
            "sources": {fact: "name" for fact in PLACE_FACTS if getattr(place, fact)}
            | sources
            | ({"served_by": link} if link else {}),
            "zone": zone,
            "counter": meaning.is_counter,
            "sent_in": changes[attribute].sent if attribute in changes else None,
            "retained_only": device is None,
            "partners": {each: {"device": it[0], "attribute": it[1]} for each, it in partners.items() if it},
        }


def is_unknown(line: Line) -> bool:
    return line["quantity"] is None and line["role"] != "housekeeping"


def as_csv(lines: Iterable[Line], earlier: Iterable[SheetRow] = ()) -> Iterator[str]:
    """The former names in the `earlier` rows are written again, since nothing else would bring them back."""
    yield "\ufeff" + csv_row([*COLUMNS, "source"])  # without the mark, Excel garbles °C
    for line in lines:
        cells = line | {"device": escaped(line["device"]), "attribute": escaped(line["attribute"])}
        is_stated = line["sources"].get("served_by") != INFERRED  # or reading it back would make a guess a fact
        cells["served_by"] = "; ".join(line["served_by"]) if is_stated else None
        if "role" not in line["sources"]:  # only the default, which must not stand above a later discovery
            cells["role"] = None
        yield csv_row(cells.get(column) for column in (*COLUMNS, "source"))
    for row in earlier:
        if row.former_device or row.former_attribute:
            names = SheetRow(row.line, row.device, row.attribute * bool(row.former_attribute))
            yield csv_row(
                [*names._replace(former_device=row.former_device, former_attribute=row.former_attribute)[1:], ""]
            )


def csv_row(cells: Iterable[str | None]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(guarded(cell or "") for cell in cells)
    return text.getvalue()
