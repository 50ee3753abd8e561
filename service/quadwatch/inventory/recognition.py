"""Puts together what the values, the name and the statements say of a series, in that order of authority."""

from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from quadwatch.domain.corrections import UNKNOWN
from quadwatch.domain.meanings import Meaning
from quadwatch.inventory import studies, units
from quadwatch.inventory.naming import Hints, meaning_of
from quadwatch.inventory.statements import SERIES_FACTS, Origin, Stack, Statement, source_of, summed
from quadwatch.inventory.studies import Learned
from quadwatch.inventory.words import CACHED_NAMES
from quadwatch.settings.harm import HARMS

HAZARDS = ("smoke", "gas", "carbon_monoxide", "moisture", "tamper")


@lru_cache(CACHED_NAMES)
def recognise(attribute: str, hints: Hints, stack: Stack, learned: Learned) -> Meaning:
    stated = summed(stack)
    quantity, unit = (None if fact == UNKNOWN else fact for fact in (stated.quantity, stated.unit))
    if not units.fits(unit, quantity) and source_of(stack, "quantity") != source_of(stack, "unit"):
        # Each came from its own source, and the one with the last word is right.
        is_unit_last = next(each for each in reversed(stack) if each.unit or each.quantity).unit
        quantity, unit = (None, unit) if is_unit_last else (quantity, None)
    meaning = meaning_of(attribute, hints, quantity, unit)
    if stated.label:
        meaning = _labelled(meaning, meaning_of(stated.label, hints, quantity, unit), meaning_of(attribute, hints))
    if stated.quantity == UNKNOWN:
        meaning = Meaning()
    meaning = studies.refined(meaning, learned)
    facts: dict[str, Any] = {
        "quantity": quantity or meaning.quantity,
        "unit": None if stated.unit == UNKNOWN else meaning.unit,
    }
    facts |= {
        fact: text if text != UNKNOWN else None
        for fact in ("context", "role", "part")
        if (text := getattr(stated, fact))
    }
    return shared(replace(meaning, **facts))


@lru_cache(CACHED_NAMES)
def shared(meaning: Meaning) -> Meaning:
    """One object for equal meanings, since a million series have a few hundred between them."""
    return meaning


def sources(meaning: Meaning, named: Meaning, stack: Stack) -> dict[str, Origin]:
    """Where each fact came from. `named` is what the attribute and the device's name say alone."""
    found: dict[str, Origin] = {}
    unlearned = source_of(stack, "label") or source_of(stack, "quantity") or source_of(stack, "unit")
    for fact in SERIES_FACTS:
        value = getattr(meaning, fact)
        if value is not None and (meaning != Meaning() or source_of(stack, fact)):
            is_named = value == getattr(named, fact)
            is_implied = fact in ("quantity", "role", "part") and unlearned
            found[fact] = source_of(stack, fact) or ("name" if is_named else is_implied or "values")
    return found


def is_watched(meaning: Meaning) -> bool:
    """Whether its meaning alone gives it an alarm or a limit."""
    return meaning.role == "alarm" or bool(_harms(meaning))


def disarms(before: Meaning, after: Meaning) -> bool:
    """Whether the change would take a series' alarm or limits away."""
    if before.role == "alarm":
        return after.role != "alarm" or (before.quantity != "problem" and after.quantity not in HAZARDS)
    harms = _harms(before)
    return bool(harms) and (not harms <= _harms(after) or before.unit not in (None, after.unit))


def _harms(meaning: Meaning) -> set[str]:
    fitting = ((name, harm) for name, harm in HARMS.items() if harm.quantity == meaning.quantity)
    placed = {name for name, harm in fitting if not harm.places or {meaning.context, meaning.part} & set(harm.places)}
    return placed if meaning.role == "measured" else set()


def as_statement(meaning: Meaning, source: Origin) -> Statement:
    unit = meaning.unit or (UNKNOWN if meaning.role == "alarm" else None)
    return Statement(source, meaning.quantity, unit, meaning.context, meaning.role, meaning.part)


def _labelled(meaning: Meaning, by_label: Meaning, by_attribute: Meaning) -> Meaning:
    """A label such as "Freezer probe" speaks where the attribute does not."""
    if not by_attribute.quantity and by_attribute.role in ("measured", "status") and by_label.quantity:
        return by_label
    if by_label.quantity not in (None, meaning.quantity):
        return meaning
    return replace(meaning, context=meaning.context or by_label.context, part=meaning.part or by_label.part)
