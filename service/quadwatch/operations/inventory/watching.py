"""Which rules watch a few series or one piece of equipment, and which point would arm more.

Its cost does not grow with the site, so a running gateway can afford it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from quadwatch.detect.rules.coverage import Fit, is_flag, may_fit
from quadwatch.domain.devices import Device
from quadwatch.domain.equipment import Equipment
from quadwatch.domain.meanings import Meaning
from quadwatch.inventory.inventory import Inventory
from quadwatch.rulebook.rule import Rule
from quadwatch.rulebook.selectors import Selector

_UNSPOKEN = ("any", "raw", "measured", "its", "no_part", "flag", "number")
_LAST_WORDS = ("set_point", "status", "command")  # as in "supply air temperature set point"


class Gap(NamedTuple):
    needs: tuple[str, ...]  # all that these rules lack, in words
    rules: list[Rule]


def readers(fits: Iterable[Fit], device: str) -> dict[str, list[str]]:
    """The ids of the rules that read each attribute of a device."""
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for fit in fits:
        for attribute in (key for name, key in fit.inputs.values() if name == device):
            found[attribute][fit.rule.id] = None
    return {attribute: list(rules) for attribute, rules in found.items()}


def gaps(
    rules: Iterable[Rule], inventory: Inventory, devices: Mapping[str, Device], piece: Equipment, fits: Sequence[Fit]
) -> list[Gap]:
    """The rules for its kind that are not armed on it. Those that lack the least come first."""
    armed, lacks = {each.rule for each in fits if not each.lack}, {each.rule: each.lack for each in fits if each.lack}
    points = [(*each, inventory.meaning(*each), is_flag(devices, each)) for each in inventory.points_of(piece.id)]
    found: defaultdict[tuple[str, ...], list[Rule]] = defaultdict(list)
    for rule in (each for each in rules if piece.kind in each.written.equipment and each not in armed):
        needed = {name: each for name, each in rule.inputs.items() if name not in rule.written.optional}
        absent = {name for name, wanted in needed.items() if _is_absent(wanted, points, inventory)}
        needs = {name: _in_words(needed[name]) for name in absent}
        if (lack := lacks.get(rule)) and lack.input not in needs:
            needs[lack.input] = f"{_in_words(needed[lack.input])} ({lack.why})"
        if needs:
            found[tuple(sorted(set(needs.values())))].append(rule)
    return sorted((Gap(*each) for each in found.items()), key=lambda each: (len(each.needs), -len(each.rules)))


def _is_absent(wanted: Selector, points: Collection[tuple[str, str, Meaning, bool]], inventory: Inventory) -> bool:
    """Of what lies outside the piece, only the weather is looked for. The binder tells of the rest."""
    if any(may_fit(wanted, point[2]) and wanted.choice(*point) for point in points):
        return False
    words = {word for choice in wanted.choices for word in choice.words}
    if "outdoor" in words:
        return not any(inventory.outdoor(point[0]) for point in points)
    return not (wanted.device or "upstream" in words or any(each.relation for each in wanted.choices))


def _in_words(wanted: Selector) -> str:
    """
    >>> from quadwatch.rulebook.selectors import selector
    >>> _in_words(selector("set_point supply_air pressure raw -cooling"))
    'supply air pressure set point'
    """
    if wanted.attribute or wanted.device:
        return wanted.text
    words = [each for each in wanted.text.split(",")[0].split() if each not in _UNSPOKEN and each[0] != "-"]
    return " ".join(sorted(words, key=_LAST_WORDS.__contains__)).replace("_", " ")
