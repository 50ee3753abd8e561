"""Which rows of the user's spreadsheet speak of a device or a series."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import translate
from functools import cached_property, lru_cache
from math import inf
from operator import attrgetter
from typing import Any

from quadwatch.domain.corrections import UNKNOWN
from quadwatch.domain.meanings import Place
from quadwatch.domain.names import parent
from quadwatch.domain.patterns import PatternIndex
from quadwatch.domain.quantities import about
from quadwatch.domain.units import DIMENSION, spelled
from quadwatch.inventory.naming import Hints, meaning_of
from quadwatch.inventory.places import place_of
from quadwatch.inventory.stated_parts import advice_on_parts, part_called
from quadwatch.inventory.statements import PLACE_FACTS, SERIES_FACTS, Statement
from quadwatch.inventory.words import CACHED_NAMES, quantities
from quadwatch.settings.spreadsheet import WILDCARD, SheetRow

_PIECE = re.compile(r"\\[*?]|.", re.DOTALL)

EQUIPMENT_FACTS = ("equipment", "equipment_kind", "served_by")

Rows = dict[str, list[SheetRow]]


class Spreadsheet:
    """A later row stands above an earlier one, and a whole name above a pattern."""

    def __init__(self, rows: Sequence[SheetRow]) -> None:
        self.rows = rows
        self.has_equipment = any(getattr(row, fact) for row in rows for fact in EQUIPMENT_FACTS)
        self._named: defaultdict[str, list[SheetRow]] = defaultdict(list)
        self._patterns = [row for row in rows if WILDCARD.search(row.device)]
        for row in rows:
            if not WILDCARD.search(row.device):
                self._named[unescaped(row.device)].append(row)
        self._by_device = PatternIndex([row.device for row in self._patterns], matches)
        self._places = [row for row in self._patterns if any(getattr(row, fact) for fact in PLACE_FACTS)]
        self._by_place = PatternIndex([row.device for row in self._places], matches)
        self._attributes = sorted(
            {row.attribute or "*" for row in rows if WILDCARD.search(row.device + row.attribute)} | {"*"}
        )
        self._by_attribute = PatternIndex(self._attributes, matches)
        self._fitting = lru_cache(CACHED_NAMES)(self._find_fitting)
        self._unmatched: set[SheetRow] | None = None
        self._wide = lru_cache(CACHED_NAMES)(self._find_wide)
        self._rows_of = lru_cache(CACHED_NAMES)(self._find_rows)

    def of_series(self, device: str, attribute: str) -> Statement:
        rows = self._rows_about(device, attribute)
        facts: dict[str, Any] = {fact: text for row in rows for fact in SERIES_FACTS if (text := getattr(row, fact))}
        if "unit" in facts:
            facts["unit"] = spelled(facts["unit"])
        if "part" in facts:
            facts["part"] = part_called(facts["part"]) or facts["part"]
        return Statement("spreadsheet", **facts)

    def of_equipment(self, device: str, attribute: str) -> tuple[str, str, str]:
        """A series' equipment, its kind and what serves it, each of which may be empty."""
        rows = self._rows_about(device, attribute)[::-1] if self.has_equipment else []
        equipment, kind, served_by = (next(filter(None, map(attrgetter(fact), rows)), "") for fact in EQUIPMENT_FACTS)
        return equipment, kind, served_by

    def _rows_about(self, device: str, attribute: str) -> list[SheetRow]:
        wide, exact = self._rows_of(device)
        fitting = [each for pattern in self._fitting(attribute) for each in wide.get(pattern, ())]
        return [
            *sorted(fitting, key=lambda row: (not WILDCARD.search(row.device), row.line)),
            *exact.get(attribute, ()),
        ]

    def of_device(self, device: str, claimed: Place) -> Statement:
        """A device's place is on each of its rows. Where they differ, the odd one out is the one that was edited."""
        patterns = [self._places[at] for at in self._by_place.matching(device)]
        otherwise, facts = place_of(claimed, device, parent(device)), dict[str, Any]()
        for fact in PLACE_FACTS:
            texts = Counter(text for row in reversed(self._named.get(device, ())) if (text := getattr(row, fact)))
            edited = min(texts, key=lambda text: (texts[text], text == getattr(otherwise, fact)), default=None)
            facts[fact] = edited or next((text for row in reversed(patterns) if (text := getattr(row, fact))), None)
        return Statement("spreadsheet", **facts)

    def problems(self, known: Callable[[], Mapping[str, Collection[str]]]) -> Iterator[str]:
        """`known` gives each device's attributes. It is asked once; `note` tells of later ones."""
        if self._unmatched is None:
            self._unmatched = set(self.rows)
            for device, attributes in known().items() if self.rows else ():
                self.note(device, attributes)
        for row in sorted(self._unmatched):
            yield f"line {row.line} of the inventory matches nothing: {row.device} {row.attribute}".rstrip()
        yield from self._slips

    def note(self, device: str, attributes: Collection[str]) -> None:
        if self._unmatched:
            wide, exact = self._rows_of(device)
            for pattern in {"*", *(each for attribute in attributes for each in self._fitting(attribute))}:
                self._unmatched.difference_update(wide.get(pattern, ()))
            self._unmatched.difference_update(row for attribute in attributes for row in exact.get(attribute, ()))

    @cached_property
    def _slips(self) -> list[str]:
        """Any quantity is allowed, since Home Assistant has more than the table of words."""
        known = quantities()
        lines = {row.quantity: row.line for row in self.rows if row.quantity not in ("", UNKNOWN, *known)}
        lines = {word: line for word, line in lines.items() if meaning_of(word, Hints()).role != "alarm"}
        slips = ((line, word, near) for word, line in lines.items() for near in get_close_matches(word, known, 1, 0.78))
        found = [
            f"line {line} of the inventory has the quantity {word}; did you mean {near}?" for line, word, near in slips
        ]
        for part, line in {row.part: row.line for row in self.rows if row.part and not part_called(row.part)}.items():
            found.append(f"line {line} of the inventory has the part {part}, which no rule knows; {advice_on_parts()}")
        pairs = {(row.quantity, row.unit): row.line for row in self.rows if row.unit not in ("", UNKNOWN)}
        for (quantity, unit), line in pairs.items():
            usual = [each for each in DIMENSION if about(quantity).is_measured_in(each)]
            if about(quantity).possible[1] < inf and spelled(unit) not in usual:
                found.append(f"line {line} of the inventory has {quantity} in {unit}; write one of {', '.join(usual)}")
        return found

    def _find_fitting(self, attribute: str) -> list[str]:
        return [self._attributes[place] for place in self._by_attribute.matching(attribute)]

    def _find_rows(self, device: str) -> tuple[Rows, Rows]:
        """By their attribute: the rows with a pattern, and those that name one series."""
        places = tuple(self._by_device.matching(device))
        if device not in self._named:
            return self._wide(places), {}
        wide, exact = {pattern: rows.copy() for pattern, rows in self._wide(places).items()}, Rows()
        for row in self._named[device]:
            if row.attribute and not WILDCARD.search(row.attribute):
                exact.setdefault(unescaped(row.attribute), []).append(row)
            else:
                wide.setdefault(row.attribute or "*", []).append(row)
        return wide, exact

    def _find_wide(self, places: tuple[int, ...]) -> Rows:
        """Many devices match the same patterns."""
        wide = Rows()
        for row in map(self._patterns.__getitem__, places):
            wide.setdefault(row.attribute or "*", []).append(row)
        return wide


def escaped(name: str) -> str:
    """A device that calls itself `*` must not speak for all the others once its row is read back."""
    return re.sub(r"[*?]", r"\\\g<0>", name)


def unescaped(cell: str) -> str:
    return re.sub(r"\\([*?])", r"\1", cell)


def matches(pattern: str, name: str) -> bool:
    return _compiled(pattern).match(name) is not None if WILDCARD.search(pattern) else unescaped(pattern) == name


@lru_cache(CACHED_NAMES)
def _compiled(pattern: str) -> re.Pattern[str]:
    plain = {"[": "[[]", "\\*": "[*]", "\\?": "[?]"}
    return re.compile(translate("".join(plain.get(piece, piece) for piece in _PIECE.findall(pattern))))
