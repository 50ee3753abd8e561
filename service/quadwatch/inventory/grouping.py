"""Sorts a device's series into pieces of equipment."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from quadwatch.domain.equipment import EQUIPMENT_KINDS, Equipment
from quadwatch.domain.meanings import Meaning
from quadwatch.inventory.catalogue import Catalogue
from quadwatch.inventory.pieces import Piece, kind_of
from quadwatch.inventory.tags import Tag
from quadwatch.inventory.words import shape_of

LEVELS_WITH_BUILDING = 4  # as in campus/alder/101/vav; in bas/alder/vav, the building is the level before the last
FEWEST_ALIKE = 3  # pieces of one kind, for their namesakes to be taken for that kind too


def pieces_of(
    catalogue: Catalogue, device: str, meanings: dict[str, Meaning], building: str | None
) -> dict[str, Piece]:
    """`meanings` are read without equipment. Where only the points show a piece's kind, they are read again here."""
    members: defaultdict[Tag, list[str]] = defaultdict(list)
    for attribute in meanings:
        members[catalogue.tag(device, attribute)].append(attribute)
    kinds = _kinds(device, members, meanings)
    pieces, hints, is_placed = dict[str, Piece](), catalogue.hints(device), bool(catalogue.place(device).building)
    for tag, attributes in sorted(members.items(), key=lambda item: (not item[0].is_sure, item[0].id, item[0].name)):
        if tag.id not in pieces and (kind := kinds[tag]):
            is_deep = device.count("/") + 1 >= LEVELS_WITH_BUILDING
            home = building if is_placed or is_deep else (tag.id if "/" in tag.id else device).split("/")[-2:][0]
            pieces[tag.id] = Piece(Equipment(tag.id, kind, tag.name), [], home=(home or "").casefold())
        if piece := pieces.get(tag.id):
            piece.attributes = sorted(piece.attributes + attributes)
            if tag.served_by:
                piece.served_by, piece.source = (
                    sorted({*piece.served_by, *tag.served_by}),
                    max(piece.source, tag.source),
                )
            if not tag.is_sure or tag.source:
                meanings |= {each: catalogue.meaning(device, each, hints, pieces=pieces) for each in attributes}
    return pieces


def _kinds(device: str, members: Mapping[Tag, list[str]], meanings: Mapping[str, Meaning]) -> dict[Tag, str | None]:
    by_id: defaultdict[str, set[Meaning]] = defaultdict(set)
    for tag, attributes in members.items():
        by_id[tag.id].update(map(meanings.__getitem__, attributes))
    kinds = {tag: kind_of(tag, by_id[tag.id]) if tag.id else None for tag in members}
    # A site names alike what is alike, so a box whose flow is missing is still a box.
    alike: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    for tag, kind in kinds.items():
        alike[shape_of(tag.id)][kind] += 1
    carried = sum(1 for tag, kind in kinds.items() if kind and tag.id != device and EQUIPMENT_KINDS[kind].medium)
    for tag, kind in kinds.items():
        usual, count = max((counts := alike[shape_of(tag.id)]).items(), key=lambda item: item[1])
        if not kind and count >= FEWEST_ALIKE and count > counts.total() / 2:
            kinds[tag] = usual
        elif tag.id == device and carried > 1 and not (tag.is_sure or tag.source):  # a gateway's odds and ends
            kinds[tag] = None
    return kinds
