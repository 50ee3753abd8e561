"""Copies of what is known of the site's devices, for pages that list, search or count them.

The ingest thread only copies. Whatever can be worked out from the copies is left to the thread that asks.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal

from msgspec import Struct

from quadwatch.domain.arrays import Array
from quadwatch.domain.devices import Device
from quadwatch.domain.incidents import Incident
from quadwatch.domain.meanings import Place
from quadwatch.domain.rows import RANK
from quadwatch.domain.search import folded
from quadwatch.pipeline.disarming import Disarmed
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.readiness import ready_at

State = Literal["high", "medium", "learning", "ready", "retained"]
ESTIMATED_FROM = 100  # devices
PACE_KNOWN_AFTER = 3  # messages


class Card(Struct, gc=False):
    """One device."""

    name: str
    zone: str
    title: str
    place: Place
    topic: str  # its first, where that does not begin with its name
    first_seen: float
    last_seen: float
    messages: int
    is_ready: bool  # for its series that are not numbers
    indexes: tuple[int, ...]  # of its series in the numeric bank
    learning: int = 0  # of those
    is_retained: bool = False  # only retained messages have come, so it has no times and is not judged

    @classmethod
    def of(cls, pipeline: Pipeline, device: Device) -> "Card":
        name, inventory = device.name, pipeline.inventory
        return cls(
            name,
            device.zone,
            inventory.title(name),
            inventory.place(name, device.zone),
            pipeline.registry.state.origins.get(name, ""),
            device.first_seen,
            device.last_seen,
            device.messages,
            device.is_ready(pipeline.state.now),
            tuple(device.series.values()),
        )

    @classmethod
    def named(cls, pipeline: Pipeline, name: str) -> "Card | None":
        inventory = pipeline.inventory
        if device := pipeline.site.devices.get(name):
            return cls.of(pipeline, device)
        if (left := inventory.state.retained.get(name)) is None:
            return None
        where = left.zone, inventory.title(name), inventory.place(name, left.zone), left.topic
        return cls(name, *where, 0.0, 0.0, 0, False, (), is_retained=True)

    @property
    def is_learning(self) -> bool:
        return self.learning > 0 or not (self.indexes or self.is_retained)


def cards(pipeline: Pipeline, names: Iterable[str]) -> list[Card]:
    return [card for name in names if (card := Card.named(pipeline, name))]


@dataclass(frozen=True)
class Directory:
    """Every device, by name."""

    cards: list[Card] = field(default_factory=list)

    @classmethod
    def of(cls, copies: list[Card], learning: Array) -> "Directory":
        """`learning` is by index in the numeric bank. A series that came after it was copied is learning."""
        flags = learning.tolist()
        for card in copies:
            card.learning = sum(not card.is_ready if at < 0 else at >= len(flags) or flags[at] for at in card.indexes)
        return cls(sorted(copies, key=lambda card: card.name))

    @cached_property
    def zones(self) -> dict[str, list[Card]]:
        members: defaultdict[str, list[Card]] = defaultdict(list)
        for card in self.cards:
            members[card.zone].append(card)
        return dict(sorted(members.items()))

    @cached_property
    def zone_of(self) -> dict[str, str]:
        return {card.name: card.zone for card in self.cards}

    def zone_states(self, worst: Mapping[str, Incident]) -> dict[str, State]:
        """The risk of each zone's worst open incident, or whether most of its series are ready."""
        states = dict(self._progress)
        for name, incident in worst.items():
            if (zone := self.zone_of.get(name)) is not None and states[zone] != "high":
                states[zone] = "high" if incident.risk == "high" else "medium"
        return states

    def matching(self, text: str) -> list[Card]:
        """Those with all the words in a name, place or topic; failing that, those whose name is part of the topic."""
        if not (words := folded(text).split()):
            return self.cards
        found = list(zip(self.cards, self._searched, strict=True))
        for word in words:
            found = [pair for pair in found if word in pair[1]]
        topic = f"/{folded(text).strip()}/"
        return [card for card, _ in found] or [card for card in self.cards if f"/{folded(card.name)}/" in topic]

    @cached_property
    def _progress(self) -> dict[str, State]:
        def of(members: list[Card]) -> State:
            if all(card.is_retained for card in members):
                return "retained"
            series = sum(len(card.indexes) for card in members)
            return "learning" if not series or 2 * sum(card.learning for card in members) > series else "ready"

        return {zone: of(members) for zone, members in self.zones.items()}

    @cached_property
    def _searched(self) -> list[str]:
        texts = ((c.name, c.zone, c.title, c.topic, c.place.name, c.place.building, c.place.room) for c in self.cards)
        return [folded(" ".join(filter(None, each))) for each in texts]


@dataclass(frozen=True)
class Pulse:
    """What changes from second to second. Its cost hardly depends on the number of devices."""

    devices: int = 0
    incidents: list[Incident] = field(default_factory=list)  # open; the worst come last
    half_ready_at: float | None = None  # of the series that are learning
    last_entry: float = 0.0
    models: dict[str, str] = field(default_factory=dict)  # in use, by job
    inventory_problems: list[str] = field(default_factory=list)
    disarmed: list[Disarmed] = field(default_factory=list)  # and not confirmed

    @classmethod
    def of(cls, pipeline: Pipeline) -> "Pulse":
        devices = pipeline.site.devices.values()
        spread = islice(devices, 0, None, len(devices) // ESTIMATED_FROM + 1)
        sample = [each for each in spread if each.messages >= PACE_KNOWN_AFTER]
        estimates = (ready_at(pipeline, device, name) for device in sample for name in islice(device.series, 3))
        times = sorted(estimate for estimate in estimates if estimate is not None)
        half_ready_at, models = times[len(times) // 2] if times else None, dict(pipeline.models.state.models)
        incidents, problems = open_incidents(pipeline), pipeline.inventory.problems()
        return cls(
            len(devices),
            incidents,
            half_ready_at,
            pipeline.state.last_entry,
            models,
            problems,
            pipeline.disarming.unconfirmed(),
        )

    @cached_property
    def worst(self) -> dict[str, Incident]:
        """By device."""
        return {name: incident for incident in self.incidents for name in incident.devices}

    def state(self, card: Card) -> State:
        if incident := self.worst.get(card.name):
            return "high" if incident.risk == "high" else "medium"
        return "learning" if card.is_learning else "retained" if card.is_retained else "ready"


def open_incidents(pipeline: Pipeline) -> list[Incident]:
    """The worst come last."""
    return sorted((case.incident for case in pipeline.tracker.state.open.values()), key=lambda each: RANK[each.risk])
