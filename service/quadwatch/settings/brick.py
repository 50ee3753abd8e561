"""Reads a Brick model in Turtle. Classes and relations are known by name, so any version of Brick will do."""

import re
from collections import defaultdict
from urllib.parse import unquote

from rdflib import Graph, Literal
from rdflib.plugins.parsers.notation3 import BadSyntax
from rdflib.term import Node

from quadwatch.domain.equipment import EQUIPMENT_KINDS, OTHER, ROOM
from quadwatch.settings.modelled import ModelPoint, nearest, unique_names

_INVERSES = {"hasPoint": "isPointOf", "feeds": "isFedBy", "hasPart": "isPartOf"}
_REFERENCES = ("hasExternalReference", "hasTimeseriesReference", "timeseries")
_NAMES = ("hasTimeseriesId", "object-name", "objectName", "label")
_POINT = re.compile(r"(Sensor|Setpoint|Command|Status|Alarm|Point|Parameter|Limit)$")
_COMPONENT = re.compile(r"(Fan|Valve|Damper|Coil|VFD|Drive|Filter|Compressor|Thermostat|Motor)$")
_KINDS = {name: kind for kind, each in EQUIPMENT_KINDS.items() for name in each.brick}
_READ_AS = {"Freeze_Status": "Freeze_Alarm"}  # outside Brick, such a name may be a fridge's mode
_UNITS = {"DEG_C": "°C", "DEG_F": "°F", "K": "K", "PERCENT": "%", "PERCENT_RH": "%", "PA": "Pa", "KiloPA": "kPa",
          "IN_H2O": "inH₂O", "PSI": "psi", "BAR": "bar", "PPM": "ppm", "W": "W", "KiloW": "kW", "KiloW-HR": "kWh",
          "FT3-PER-MIN": "ft³/min", "L-PER-SEC": "L/s", "M3-PER-HR": "m³/h",
          "HZ": "Hz", "V": "V", "A": "A"}  # fmt: skip
QUDT_UNITS = {unit: name for name, unit in reversed(_UNITS.items())}


class _Model:
    def __init__(self, graph: Graph) -> None:
        self._links: defaultdict[tuple[Node, str], list[Node]] = defaultdict(list)
        for subject, predicate, value in graph:
            if inverse := _INVERSES.get(relation := _local(predicate)):
                self._links[value, inverse].append(subject)
            else:
                self._links[subject, relation].append(value)
        self.nodes = {node for node, _ in self._links}

    def linked(self, node: Node, *relations: str) -> list[Node]:
        return sorted((each for relation in relations for each in self._links.get((node, relation), ())), key=str)

    def classes(self, node: Node) -> list[str]:
        """The most telling first."""
        return sorted(map(_local, self.linked(node, "type")), key=lambda name: ("_" not in name, -len(name), name))

    def label(self, node: Node) -> str:
        return next((str(each) for each in self.linked(node, "label")), _local(node))

    def kind(self, node: Node) -> str:
        kinds = [_KINDS[name] for name in self.classes(node) if name in _KINDS]
        return next((kind for kind in kinds if kind != OTHER), "")

    def is_component(self, node: Node) -> bool:
        return any(map(_COMPONENT.search, self.classes(node)))

    def holders(self, point: Node) -> list[Node]:
        """From what the point is of, up to the whole piece: a valve, its coil, their air handler."""
        found = self.linked(point, "isPointOf")
        found = sorted(found, key=lambda node: (self.kind(node) == ROOM, not self.is_component(node)))[:1]
        while found and self.is_component(found[-1]):
            if not (wholes := [each for each in self.linked(found[-1], "isPartOf") if each not in found]):
                break
            found.append(wholes[0])
        return found

    def upstream(self, node: Node) -> list[Node]:
        """A room is served by what feeds its zone."""
        return self.linked(node, "isFedBy") + (self.linked(node, "isPartOf") if self.kind(node) == ROOM else [])


def points(text: str) -> list[ModelPoint]:
    model = _Model(_parsed(text))
    is_point = (node for node in model.nodes if model.linked(node, "isPointOf") or _point_class(model, node))
    holders = {node: model.holders(node) for node in is_point}
    names = unique_names({each[-1]: model.label(each[-1]) for each in holders.values() if each}, _local)
    wholes = {part: each[-1] for each in holders.values() for part in each}
    served_by: defaultdict[Node, set[str]] = defaultdict(set)
    for node in model.nodes:
        # Water feeds a coil, and the coil is part of its air handler.
        above = nearest(node, lambda part: model.linked(part, "isPartOf"), names.__contains__)
        for piece in {wholes[node]} if node in wholes else above if model.is_component(node) else ():
            feeders = nearest(node, model.upstream, lambda each: each in wholes and model.kind(each) != ROOM)
            served_by[piece] |= {names[wholes[each]] for each in feeders} - {names[piece]}
    return [_point(model, node, each, names, served_by) for node, each in holders.items()]


def _point(
    model: _Model, node: Node, holders: list[Node], names: dict[Node, str], served_by: defaultdict[Node, set[str]]
) -> ModelPoint:
    sources = [*model.linked(node, *_REFERENCES), node]
    own = [str(each) for source in sources for each in model.linked(source, *_NAMES) if isinstance(each, Literal)]
    parts = [name for holder in reversed(holders) if model.is_component(holder) for name in model.classes(holder)[:1]]
    unit = next((_UNITS.get(_local(each), "") for each in model.linked(node, "hasUnit")), "")
    point = ModelPoint(model.label(node), (*own, _local(node)), " ".join((*parts, _point_class(model, node))), unit)
    if not holders:
        return point
    piece = holders[-1]
    with_piece = (f"{model.label(piece)} {name}" for name in point.names)
    return point._replace(
        names=(*point.names, *with_piece),
        equipment=names[piece],
        equipment_kind=model.kind(piece),
        served_by=tuple(sorted(served_by[piece])),
    )


def _point_class(model: _Model, node: Node) -> str:
    name = next(filter(_POINT.search, model.classes(node)), "")
    return _READ_AS.get(name, name)


def _parsed(text: str) -> Graph:
    try:
        return Graph().parse(data=text, format="turtle", publicID="urn:model")
    except BadSyntax as error:
        raise ValueError(f"line {error.lines + 1} is not Turtle: {error._why}") from None
    except (AssertionError, IndexError, AttributeError):  # as rdflib answers a file that ends within a statement
        raise ValueError("it is not Turtle, or it is cut short") from None


def _local(node: Node) -> str:
    name = str(node)
    return unquote(name.rpartition("#")[2] if "#" in name else re.split(r"[/:]", name)[-1])
