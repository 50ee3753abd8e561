"""Which point of the building's model a series is."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache

from quadwatch.domain.kinds import PROBLEM
from quadwatch.domain.units import spelled
from quadwatch.inventory.naming import Hints, meaning_of, within
from quadwatch.inventory.statements import Statement
from quadwatch.inventory.words import CACHED_NAMES, plain
from quadwatch.settings.modelled import ModelPoint

_PIECE = re.compile(r"[^\W_]+")
_BARE = ("value", "presentvalue", "state", "val")  # attributes that leave the name to the device


class BuildingModel:
    def __init__(self, points: Sequence[ModelPoint]) -> None:
        self.points = points
        self._by_name: dict[str, ModelPoint | None] = {}  # None where several points have the name
        for point in points:
            # `SAT` alone would match every air handler's.
            names = [each for each in point.names if re.search(r"\d|/", each) or point.equipment in each]
            for key in {key_of(name) for name in names} - {""}:
                self._by_name[key] = None if key in self._by_name else point
        self._unmatched: set[ModelPoint] | None = None

    def point(self, device: str, attribute: str) -> ModelPoint | None:
        """The one whose name is the longest ending of the series' whole name."""
        if not self.points:
            return None
        for name in (f"{device}/{attribute}", *([device] if key_of(attribute) in _BARE else [])):
            pieces = _pieces(name)
            for start in range(len(pieces)):
                if (key := "".join(pieces[start:])) in self._by_name:
                    point = self._by_name[key]
                    return None if point and _is_of_another(point, name) else point
        return None

    def of_series(self, device: str, attribute: str) -> Statement:
        point = self.point(device, attribute)
        return _statement(point.words, point.unit, point.equipment_kind) if point else Statement("model")

    def unmatched(self, known: Callable[[], Mapping[str, Collection[str]]]) -> list[ModelPoint]:
        """`known` gives each device's attributes. It is asked once; `note` tells of later ones."""
        if self._unmatched is None:
            self._unmatched = set(self.points)
            for device, attributes in known().items() if self.points else ():
                self.note(device, attributes)
        return sorted(self._unmatched)

    def note(self, device: str, attributes: Collection[str]) -> None:
        if self._unmatched:
            self._unmatched.difference_update(self.point(device, attribute) for attribute in attributes)

    def problems(self, known: Callable[[], Mapping[str, Collection[str]]]) -> Iterator[str]:
        if unmatched := self.unmatched(known):
            yield (
                f"{len(unmatched)} of the building model's {len(self.points)} points match no series, such as "
                f"{unmatched[0].title}; `quadwatch inventory --unmatched` lists them"
            )


def _is_of_another(point: ModelPoint, name: str) -> bool:
    """`VAV-102/AI_1` is not the `AI_1` of VAV-101."""
    own = re.fullmatch(r"(\D+)([\d.]+)", key_of(point.equipment))
    numbers = re.findall(rf"{re.escape(own[1])}([\d.]+)", key_of(name)) if own else []
    return bool(own and numbers and not any(each == own[2] or each.startswith(f"{own[2]}.") for each in numbers))


@lru_cache(CACHED_NAMES)
def key_of(name: str) -> str:
    """`AHU-1 SAT` and `ahu1/sat` have the same, but `VAV 1-11` and `VAV 11-1` do not."""
    return "".join(_pieces(name))


def _pieces(name: str) -> list[str]:
    found = _PIECE.findall(plain(name).casefold())
    return [
        f"{each}." if each[-1].isdigit() and after[:1].isdigit() else each
        for each, after in zip(found, [*found[1:], ""], strict=False)
    ]


@lru_cache(CACHED_NAMES)
def _statement(words: str, unit: str, kind: str) -> Statement:
    """A class that names no quantity leaves the series' own name to speak, so that `Alarm` hides no smoke."""
    unit = spelled(unit) if unit else ""
    meaning = meaning_of(words, within(Hints(), kind or None), unit=unit or None)
    if meaning.quantity in (None, PROBLEM):
        return Statement("model", unit=unit or None, role="alarm" if meaning.role == "alarm" else None)
    return Statement("model", meaning.quantity, unit or None, meaning.context, meaning.role, meaning.part)
