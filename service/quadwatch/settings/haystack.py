"""Reads the records of a Project Haystack export, as JSON, Zinc or Trio."""

import json
import re
from collections.abc import Callable, Iterator

from quadwatch.domain.equipment import EQUIPMENT_KINDS
from quadwatch.settings.modelled import ModelPoint, nearest, unique_names

Tags = dict[str, list[str]]  # a marker has no values, and a reference's value is the id
_NAMES = ("dis", "navName", "name", "bacnetName", "bacnetObjectName", "haystackCur", "mqttTopic")
_SERVERS = ("airRef", "ahuRef", "hotWaterRef", "chilledWaterRef", "steamRef", "chilledWaterPlantRef",
            "hotWaterPlantRef", "chillerPlantRef", "boilerPlantRef")  # fmt: skip
# The tags that say what a point is, in the order of a name.
_WORDS = """outside zone discharge mixed return exhaust domestic hot chilled condenser water leaving entering air heat
    heating reheat cool cooling fan pump bypass damper valve flow pressure speed freq temp humidity co2 co power energy
    volt current occupied run enable min max delta smoke freezeStat freeze frost alarm fault sp cmd"""
_STRING = r'"(?:[^"\\]|\\.)*"'
_CELL = re.compile(
    rf"((?:{_STRING}|`[^`]*`|\[(?:{_STRING}|[^\]\"])*\]|\{{(?:{_STRING}|[^}}\"])*\}}|\([^)]*\)|[^,\"])*+),"
)
_VALUE = re.compile(rf"@([\w:.~-]+)(?: {_STRING})?|({_STRING})")


def points(records: list[Tags]) -> list[ModelPoint]:
    by_id = {_first(each, "id"): each for each in records}
    own = [each for each in records if "point" in each]

    def piece_of(id: str) -> str:
        """A fan or a valve is part of what it is in."""
        is_part = _kind(by_id.get(id, {})) in ("", "fan") and "equipRef" in by_id.get(id, {})
        wholes = nearest(id, lambda each: by_id.get(each, {}).get("equipRef", ()), is_whole) if is_part else set()
        return min(wholes, default=id)

    def is_whole(id: str) -> bool:
        return id in by_id and _kind(by_id[id]) not in ("", "fan")

    def upstream(id: str) -> Iterator[str]:
        yield from (each for tag in _SERVERS for each in by_id.get(id, {}).get(tag, ()))
        yield from plants.get(id, ())

    plants: dict[str, list[str]] = {}  # the chillers and boilers of each
    for id, record in by_id.items():
        if _kind(record) in ("chiller", "boiler", "heat_pump"):
            for plant in record.get("equipRef", ()):
                plants.setdefault(plant, []).append(id)
    pieces = {id: piece_of(id) for id in {_first(each, "equipRef") for each in own} & by_id.keys() - {""}}
    names = unique_names({id: _title(by_id[id]) for id in pieces.values()}, str)
    servers = {id: nearest(id, upstream, lambda each: each in names and each not in plants) for id in names}
    found = []
    for record in own:
        holder, called = _first(record, "equipRef"), [name for tag in (*_NAMES, "id") for name in record.get(tag, ())]
        piece = pieces.get(holder, "")
        tags = record.keys() | (by_id[holder].keys() & {"fan", "pump", "valve", "damper"} if piece else set())
        words = " ".join(word for word in _WORDS.split() if word in tags)
        point = ModelPoint(_title(record), tuple(called), words, _first(record, "unit"))
        if piece:
            holders = (name for tag in _NAMES for name in by_id[holder].get(tag, ()))
            point = point._replace(
                title=point.title if "dis" in record else f"{names[piece]} {point.title}",
                names=(*called, *(f"{holder} {name}" for holder in holders for name in called)),
                equipment=names[piece],
                equipment_kind=_kind(by_id[piece]),
                served_by=tuple(sorted(names[each] for each in servers[piece])),
            )
        found.append(point)
    return found


def _first(record: Tags, tag: str) -> str:
    return next(iter(record.get(tag, ())), "")


def _title(record: Tags) -> str:
    return next(filter(None, (_first(record, tag) for tag in (*_NAMES, "id"))), "")


def _kind(record: Tags) -> str:
    return next((kind for kind, each in EQUIPMENT_KINDS.items() if record.keys() & set(each.haystack)), "")


def _from_json(text: str) -> list[Tags]:
    grid = json.loads(text)
    rows = grid.get("rows") if isinstance(grid, dict) else grid
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError("it is no Haystack grid, which has a list of records under `rows`")
    return [{tag: _json_values(value) for tag, value in row.items() if value not in (None, False)} for row in rows]


def _json_values(value: object) -> list[str]:
    """Version 3 writes a value's type before a colon, and version 4 under `_kind`."""
    if isinstance(value, list):
        return [text for each in value for text in _json_values(each)]
    if isinstance(value, dict):
        return [str(value["val"])] if "val" in value else []
    if not isinstance(value, str) or value == "m:":
        return []
    return [value[2:].partition(" ")[0] if value.startswith("r:") else value.removeprefix("s:")]


def _from_zinc(text: str) -> list[Tags]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) < 2 or not lines[0][1].startswith("ver:"):
        raise ValueError("it is not Zinc, whose first line starts with ver:")
    header, records = [cell.partition(" ")[0] for cell in _cells(*lines[1])], []
    for number, line in lines[2:]:
        if len(cells := _cells(number, line)) > len(header):
            raise ValueError(f"line {number} has more cells than the header")
        cut = zip(header, cells, strict=False)
        records.append({tag: _zinc_values(cell) for tag, cell in cut if cell not in ("", "N", "F")})
    return records


def _cells(number: int, line: str) -> list[str]:
    cells, at, line = [], 0, f"{line},"
    while at < len(line):
        if not (found := _CELL.match(line, at)):
            raise ValueError(f"line {number}: a quote is not closed")
        cells.append(found[1].strip())
        at = found.end()
    return cells


def _zinc_values(cell: str) -> list[str]:
    return [id or json.loads(text.replace("\\$", "$"), strict=False) for id, text in _VALUE.findall(cell)]


def _from_trio(text: str) -> list[Tags]:
    records: list[Tags] = [{}]
    for line in text.split("\n"):
        if line.startswith("-"):
            records.append({})
        elif line[:1].isalpha():  # and not a comment, or the rest of a long text
            tag, _, value = map(str.strip, line.partition(":"))
            records[-1][tag] = _zinc_values(value) if value.startswith(("@", '"', "[")) else [value] * bool(value)
    return records


READERS: dict[str, Callable[[str], list[Tags]]] = {".json": _from_json, ".zinc": _from_zinc, ".trio": _from_trio}
