"""Puts together what the values, the name and the statements say of a series, in that order of authority."""

from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from quadwatch.domain.corrections import UNKNOWN
from quadwatch.domain.kinds import DANGERS, PROBLEM, TAMPER
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.quantities import about
from quadwatch.inventory import inference
from quadwatch.inventory.inference import Learned
from quadwatch.inventory.naming import WEATHER, Hints, is_bare_light, is_ducted, meaning_of
from quadwatch.inventory.statements import SERIES_FACTS, USERS, Origin, Stack, Statement, source_of, summed
from quadwatch.inventory.words import CACHED_NAMES, quantities
from quadwatch.rulebook.files import shipped

HAZARDS = (*DANGERS, TAMPER)
_ALSO_MEASURED = ("gas", "carbon_monoxide", "moisture")  # the other hazards are alarms and nothing else


@lru_cache(CACHED_NAMES)
def recognise(attribute: str, hints: Hints, stack: Stack, learned: Learned) -> Meaning:
    stated = summed(stack)
    quantity, unit = (None if fact == UNKNOWN else fact for fact in (stated.quantity, stated.unit))
    if not about(quantity).fits(unit) and source_of(stack, "quantity") != source_of(stack, "unit"):
        # Each came from its own source, and the one with the last word is right.
        is_unit_last = next(each for each in reversed(stack) if each.unit or each.quantity).unit
        quantity, unit = (None, unit) if is_unit_last else (quantity, None)
    named = meaning_of(attribute, hints)
    quantity, is_alarm = _stated_quantity(quantity, named, meaning_of(stated.label or "", hints))
    meaning = meaning_of(attribute, hints, quantity, unit)
    if stated.label:
        meaning = _labelled(meaning, meaning_of(stated.label, hints, quantity, unit), named)
    if (is_alarm or (quantity in HAZARDS and named.role == "alarm")) and not unit:
        meaning = Meaning(quantity, role="alarm")
    if stated.quantity == UNKNOWN:
        meaning = Meaning()
    elif stated.is_switch and meaning.role == "alarm":
        meaning = Meaning(role="set_point")
    meaning = inference.refined(meaning, learned)
    if learned.is_flag is False and not meaning.quantity and is_bare_light(attribute):  # a lamp is on or off
        meaning = Meaning("illuminance", meaning.unit)
    facts: dict[str, Any] = {
        "quantity": quantity or meaning.quantity,
        "unit": None if stated.unit == UNKNOWN else meaning.unit,
    }
    facts |= {
        fact: text if text != UNKNOWN else None
        for fact in ("context", "role", "part")
        if (text := getattr(stated, fact))
    }
    if facts.get("context") == "room" and not stated.part and is_ducted(meaning.part):
        facts["part"] = None
    if not stated.context and meaning.context in (None, "room") and is_ducted(facts.get("part")):
        facts["context"] = "plant"
    if facts.get("role") == "alarm" and facts["quantity"] in WEATHER and source_of(stack, "role") not in USERS:
        del facts["role"]
    return shared(replace(meaning, **facts))


def alarm_of(meaning: Meaning) -> str | None:
    return None if meaning.role != "alarm" else meaning.quantity if meaning.quantity in HAZARDS else PROBLEM


def _stated_quantity(stated: str | None, named: Meaning, labelled: Meaning) -> tuple[str | None, bool]:
    """As it is meant, and whether only an alarm has it."""
    if stated == "moisture" and "precipitation" in (named.quantity, labelled.quantity):
        return "precipitation", False  # Home Assistant has no class for a rain sensor's flag
    if stated is None or stated in quantities():
        return stated, stated in (*HAZARDS, PROBLEM) and stated not in _ALSO_MEASURED
    if (word := meaning_of(stated, Hints())).role == "alarm":  # such as leak or fire
        return word.quantity, True
    return (named.quantity, True) if named.role == "alarm" else (stated, False)  # a slip must not disarm it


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
        if source_of(stack, fact) == "operator":  # who may have said that it is not known
            found[fact] = "operator"
        elif value is not None and (meaning != Meaning() or source_of(stack, fact)):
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


@lru_cache(1_024)
def _harms(meaning: Meaning) -> frozenset[str]:
    limits = (rule for rule in shipped().values() if rule.is_limit and meaning.role == "measured")
    return frozenset(rule.id for rule in limits if rule.inputs[rule.subject].choice("", "", meaning, is_flag=False))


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
