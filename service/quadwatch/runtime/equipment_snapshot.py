"""Copies of what is known of the site's equipment, and which pieces an incident concerns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from quadwatch.domain.equipment import Equipment
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.meanings import Place, Series
from quadwatch.pipeline.pipeline import Pipeline


class PieceCard(Struct, gc=False):
    """One piece. Its zone and place are those of its first point's device."""

    equipment: Equipment
    points: tuple[Series, ...]
    zone: str
    place: Place
    is_idle: bool  # it did not run for all of the last hour

    @classmethod
    def named(cls, pipeline: Pipeline, id: str) -> "PieceCard | None":
        """The inventory keeps a retired device's points until its next review."""
        inventory, devices = pipeline.inventory, pipeline.site.devices
        points = tuple(each for each in inventory.points_of(id) if each[0] in devices)
        if not (points and (equipment := inventory.equipment(id))):
            return None
        device, is_idle = devices[points[0][0]], id in pipeline.detectors.rules.state.columns.idle
        return cls(equipment, points, device.zone, inventory.place(device.name, device.zone), is_idle)

    @property
    def title(self) -> str:
        """A name with no number, such as `controller`, is told from its namesakes by the level above it."""
        name, levels = self.equipment.name, self.equipment.id.split("/")
        return name if any(map(str.isdigit, name)) or levels[-1] != name else " ".join(levels[-2:])

    @property
    def devices(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.points))


def piece_cards(pipeline: Pipeline, ids: Iterable[str]) -> list[PieceCard]:
    return [card for id in ids if (card := PieceCard.named(pipeline, id))]


def troubles(cards: Iterable[PieceCard], incidents: Iterable[Incident]) -> Iterator[tuple[str, Incident, Condition]]:
    """Each condition with the id of each piece that it concerns. A device's silence concerns all that it carries."""
    owners: dict[Series, str] = {}
    carried: defaultdict[str, set[str]] = defaultdict(set)
    for card in cards:
        owners |= dict.fromkeys(card.points, card.equipment.id)
        for name in card.devices:
            carried[name].add(card.equipment.id)
    for incident in incidents:
        for condition in incident.conditions:
            if owner := owners.get(condition.cause.series):
                yield owner, incident, condition
            elif not any(piece.attribute for piece in condition.evidence):
                for id in {id for name in condition.devices for id in carried.get(name, ())}:
                    yield id, incident, condition
