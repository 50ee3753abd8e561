"""Finds the series for each input of a rule. Where two fit equally well, neither is chosen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

from quadwatch.domain.meanings import Meaning, Series
from quadwatch.domain.patterns import name_pattern
from quadwatch.domain.quantities import about
from quadwatch.inventory.inventory import Inventory
from quadwatch.inventory.naming import stem
from quadwatch.rulebook.rule import Rule
from quadwatch.rulebook.selectors import FLAG_PARTS, Choice, Selector

_OF_A_ROOM = frozenset(("room", "occupancy", "window", "door", "opening"))  # these may be another device's
AS_SENT = 1.0, 0.0
REMEMBERED, SHAPES = 16_384, 256  # answers of each kind; sorts of piece
Key = TypeVar("Key")
Answer = TypeVar("Answer")


class Point(NamedTuple):
    series: Series
    scale: tuple[float, float]  # the factor and the offset to its quantity's unit


class Lack(NamedTuple):
    input: str
    why: str


Binding = dict[str, Point | None]  # None for an optional input that was not found


@lru_cache(REMEMBERED)
def scale_of(choice: Choice, meaning: Meaning, is_flag: bool) -> tuple[float, float] | None:
    """None if its unit is needed, and not known."""
    is_plain = is_flag or meaning.part in FLAG_PARTS or not choice.converts
    scale = AS_SENT if is_plain else about(meaning.quantity).conversion(meaning.unit)
    return scale if choice.names_quantity else scale or AS_SENT


@lru_cache(REMEMBERED)
def looks_around(wanted: Selector) -> bool:
    """Whether it may be found on a device that the inventory does not pair with the first input's."""
    return bool(wanted.device) or any(
        each.words & {"outdoor", *_OF_A_ROOM} for each in wanted.choices if not each.relation
    )


class _Search(NamedTuple):
    """What follows from a selector alone."""

    partners: tuple[Choice, ...]
    plain: Selector  # without those
    words: frozenset[str]


@lru_cache(REMEMBERED)
def _search(wanted: Selector) -> _Search:
    plain = wanted._replace(choices=tuple(each for each in wanted.choices if not each.relation))
    words = frozenset(word for choice in wanted.choices for word in choice.words)
    return _Search(tuple(each for each in wanted.choices if each.relation), plain, words)


class _Shape:
    """The meanings of a piece's points, each with whether it is a flag. Like pieces share one."""

    def __init__(self, kinds: tuple[tuple[Meaning, bool], ...]) -> None:
        self.kinds, self.fitting = kinds, lru_cache(REMEMBERED)(self._find_fitting)

    def _find_fitting(self, choices: tuple[Choice, ...]) -> list[int]:
        return [n for n, kind in enumerate(self.kinds) if Selector(choices, "").choice("", "", *kind)]


_shape = lru_cache(SHAPES)(_Shape)


class Binder:
    """It keeps what it has looked up, so use a new one after a change."""

    def __init__(self, inventory: Inventory, is_flag: Callable[[Series], bool]) -> None:
        self._inventory, self._records, self._is_flag = inventory, inventory.state.records, is_flag
        self._candidates: dict[tuple[Selector, tuple[str, ...] | None], dict[frozenset[str], list[Series]]] = {}
        self._pieces: dict[str, tuple[Sequence[Series], _Shape]] = {}

    def bind(self, rule: Rule, subject: Series) -> Binding | Lack | None:
        """None if the series is not what the first input stands for."""
        meaning, (first, *others) = self._inventory.meaning(*subject), rule.inputs.items()
        is_elsewhere = rule.written.device and not name_pattern(rule.written.device).match(subject[0])
        if is_elsewhere or not (choice := first[1].choice(*subject, meaning, self._is_flag(subject))):
            return None
        piece = self._inventory.equipment_of(*subject)
        if rule.written.equipment and (piece is None or piece.kind not in rule.written.equipment):
            return None
        if meaning.role == "command" and not first[1].attribute and self._has_feedback(first[1], subject):
            return None
        if not (scale := scale_of(choice, meaning, self._is_flag(subject))):
            return Lack(first[0], "its unit is not known")
        binding: Binding = {first[0]: Point(subject, scale)}
        taken, own = {subject}, piece.id if piece else None
        for name, wanted in others:
            found = self._find(wanted, subject, meaning, own, taken, bool(rule.written.equipment))
            if isinstance(found, str) and name not in rule.written.optional:
                return Lack(name, found)
            binding[name] = point = None if isinstance(found, str) else found
            if point:
                taken.add(point.series)
        return binding

    def _find(
        self, wanted: Selector, subject: Series, own: Meaning, piece: str | None, taken: set[Series], is_of_piece: bool
    ) -> Point | str:
        """Or why there is none."""
        search = _search(wanted)
        for choice in search.partners:
            if choice.relation and (partner := self._inventory.partner(*subject, choice.relation)):
                meaning = self._inventory.meaning(*partner)
                if (
                    meaning.unit is None
                    and meaning.quantity in (None, own.quantity)
                    and (choice.names_quantity or "set_point" in choice.relation)
                ):
                    meaning = Meaning(own.quantity, own.unit, meaning.context, meaning.role, meaning.part)
                if choice.fits(meaning, self._is_flag(partner)):
                    return self._point(choice, partner, meaning)
        for found in self._candidates_for(wanted, search, subject, piece, is_of_piece):
            if len(best := [each for each in found if each not in taken]) > 1:
                ranks = {each: self._distance(subject, each) for each in best}
                nearest = min(ranks.values())
                if len(best := [each for each in best if ranks[each] == nearest]) > 1:
                    return f"several fit, such as {best[0][1]} and {best[1][1]}"
            if best:
                meaning = self._inventory.meaning(*best[0])
                return self._point(
                    wanted.choice(*best[0], meaning, self._is_flag(best[0])) or wanted.choices[0], best[0], meaning
                )
        return f"nothing there is {wanted.text}"

    def _point(self, choice: Choice, series: Series, meaning: Meaning) -> Point | str:
        scale = scale_of(choice, meaning, self._is_flag(series))
        return Point(series, scale) if scale else f"the unit of {series[1]} is not known"

    def _of_piece(self, plain: Selector, piece: str) -> list[Series]:
        if piece not in self._pieces:
            points = self._inventory.points_of(piece)
            kinds = tuple([(self._inventory.meaning(*each), self._is_flag(each)) for each in points])
            _with_room(self._pieces)[piece] = points, _shape(kinds)
        points, shape = self._pieces[piece]
        places = shape.fitting(plain.choices)
        if plain.device or plain.attribute:
            return [points[n] for n in places if plain.choice(*points[n], *shape.kinds[n])]
        return [points[n] for n in places]

    def _candidates_for(
        self, wanted: Selector, search: _Search, subject: Series, piece: str | None, is_of_piece: bool
    ) -> Iterator[list[Series]]:
        """Its own equipment comes first. Of another's points, only a room's and the weather's may serve."""
        inventory, (_, plain, words) = self._inventory, search
        if piece and "upstream" in words:
            yield [series for each in inventory.served_by(piece) for series in self._of_piece(plain, each)]
        elif piece:
            yield self._of_piece(plain, piece)
        if is_of_piece and "outdoor" not in words and not wanted.device:
            return
        is_open = piece is None or wanted.attribute or looks_around(wanted)
        for devices in self._places(wanted, subject[0]):
            found = self._fitting(wanted, devices, subject)
            yield [each for each in found if is_open or inventory.equipment_of(*each) is None]

    def _places(self, wanted: Selector, device: str) -> Iterable[tuple[str, ...] | None]:
        """The devices to look at, nearest first. None is all."""
        words = {word for choice in wanted.choices if not choice.relation for word in choice.words}
        if words:
            yield (device,)
        if wanted.device or words & _OF_A_ROOM:
            yield self._inventory.roommates(device)
        if "outdoor" in words and (outdoor := self._inventory.outdoor(device)):
            yield (outdoor[0],)
        if wanted.device:
            yield None

    def _fitting(self, wanted: Selector, devices: tuple[str, ...] | None, subject: Series) -> list[Series]:
        """On a device with several units, the numbers in the names must agree."""
        if (by_numbers := self._candidates.get((wanted, devices))) is None:
            by_numbers = _with_room(self._candidates)[wanted, devices] = {}
            plain = _search(wanted).plain
            for name in self._records if devices is None else devices:
                for key, meaning in self._records[name].meanings.items() if name in self._records else ():
                    if plain.choice(name, key, meaning, self._is_flag((name, key))):
                        by_numbers.setdefault(_numbers(key), []).append((name, key))
        if not (own := _numbers(subject[1])) or (wanted.attribute and own not in by_numbers):
            return [series for found in by_numbers.values() for series in found]
        return by_numbers.get(own) or by_numbers.get(frozenset(), [])

    def _distance(self, subject: Series, other: Series) -> tuple[bool, int]:
        """What a valve does comes before what it is told."""
        return self._inventory.meaning(*other).role == "command", len(stem(subject[1]) ^ stem(other[1]))

    def _has_feedback(self, wanted: Selector, command: Series) -> bool:
        others = (each for each in self._fitting(wanted, (command[0],), command) if each != command)
        return any(self._inventory.partner(*each, "command") == command for each in others)


def _with_room(answers: dict[Key, Answer]) -> dict[Key, Answer]:
    if len(answers) >= REMEMBERED:
        answers.clear()
    return answers


@lru_cache(REMEMBERED)
def _numbers(attribute: str) -> frozenset[str]:
    return frozenset(word for word in stem(attribute) if word.isdigit())
