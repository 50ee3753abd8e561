"""Writes the inventory as a Brick model in Turtle."""

import tomllib
from collections.abc import Iterable
from importlib.resources import files
from urllib.parse import quote

from rdflib import RDF, RDFS, Graph, Literal, Namespace, URIRef

from quadwatch.domain.equipment import EQUIPMENT_KINDS
from quadwatch.domain.meanings import Meaning
from quadwatch.inventory.pieces import fits
from quadwatch.inventory.serving import INFERRED
from quadwatch.operations.inventory.listing import Line
from quadwatch.settings.brick import QUDT_UNITS

BRICK, REF = Namespace("https://brickschema.org/schema/Brick#"), Namespace("https://brickschema.org/schema/Brick/ref#")
UNIT = Namespace("http://qudt.org/vocab/unit/")
CLASSES: dict[str, str] = tomllib.loads(files(__package__).joinpath("brick_classes.toml").read_text(encoding="utf-8"))


def as_turtle(lines: Iterable[Line]) -> str:
    graph = Graph()
    for prefix, space in (("brick", BRICK), ("ref", REF), ("unit", UNIT)):
        graph.bind(prefix, space)
    for line in lines:
        point = _add_point(graph, line)
        room = _add_room(graph, line)
        if not line["equipment"]:
            if room:
                graph.add((point, BRICK.isPointOf, room))
            continue
        piece = _add(graph, "equipment", line["equipment"], EQUIPMENT_KINDS[line["equipment_kind"]].brick[0])
        graph.add((point, BRICK.isPointOf, piece))
        if room and line["equipment_kind"] != "room":
            graph.add((piece, BRICK.hasLocation, room))
        for supplier in line["served_by"]:
            graph.add((_node("equipment", supplier), BRICK.feeds, piece))
        if line["sources"].get("served_by") == INFERRED:
            graph.add((piece, RDFS.comment, Literal("What feeds it was inferred from names and layout.")))
    return graph.serialize(format="turtle")


def _add_point(graph: Graph, line: Line) -> URIRef:
    name = f"{line['device']}/{line['attribute']}"
    meaning = Meaning(line["quantity"], None, line["context"], line["role"], line["part"])
    point = _add(graph, "point", name, next(each for words, each in CLASSES.items() if fits(words, meaning)))
    graph.add((point, REF.hasExternalReference, reference := _node("series", name)))
    graph.add((reference, RDF.type, REF.TimeseriesReference))
    graph.add((reference, REF.hasTimeseriesId, Literal(name)))
    if line["unit"] in QUDT_UNITS:
        graph.add((point, BRICK.hasUnit, UNIT[QUDT_UNITS[line["unit"]]]))
    return point


def _add_room(graph: Graph, line: Line) -> URIRef | None:
    if not line["room"]:
        return None
    room = _add(graph, "room", "/".join(filter(None, (line["building"], line["room"]))), "Room")
    if line["building"]:
        graph.add((room, BRICK.isPartOf, _add(graph, "building", line["building"], "Building")))
    return room


def _add(graph: Graph, sort: str, name: str, brick_class: str) -> URIRef:
    graph.add((node := _node(sort, name), RDF.type, BRICK[brick_class]))
    graph.add((node, RDFS.label, Literal(name)))
    return node


def _node(sort: str, name: str) -> URIRef:
    return URIRef(f"urn:quadwatch:{sort}#{quote(name, safe='/')}")
