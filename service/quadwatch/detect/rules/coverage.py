"""Where each rule is armed, and which input it lacks elsewhere. It needs only the inventory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

from quadwatch.detect.rules.binding import Binder, Lack
from quadwatch.domain.devices import Device
from quadwatch.domain.meanings import Meaning, Series
from quadwatch.inventory.inventory import Inventory, Owned
from quadwatch.rulebook.rule import Rule
from quadwatch.rulebook.selectors import Selector

CACHED_MATCHES = 50_000


class Fit(NamedTuple):
    rule: Rule
    subject: Series
    inputs: dict[str, Series]  # empty if it lacks one
    lack: Lack | None


def fits(
    rules: Iterable[Rule], inventory: Inventory, devices: Mapping[str, Device], subjects: Iterable[Series] | None = None
) -> Iterator[Fit]:
    """For each series that a rule's first input stands for. With `subjects`, its cost does not grow with the site."""
    binder = Binder(inventory, partial(is_flag, devices))
    by_meaning = (
        inventory.by_meaning(devices.values()) if subjects is None else _by_meaning(inventory, devices, subjects)
    )
    for rule in rules:
        for meaning, members in by_meaning.items():
            if not may_fit(rule.inputs[rule.subject], meaning):
                continue
            for series in ((device.name, attribute) for device, attribute in members):
                found = binder.bind(rule, series)
                if isinstance(found, Lack):
                    yield Fit(rule, series, {}, found)
                elif found:
                    yield Fit(rule, series, {name: each.series for name, each in found.items() if each}, None)


def is_flag(devices: Mapping[str, Device], series: Series) -> bool:
    return (device := devices.get(series[0])) is None or device.series.get(series[1], -1) < 0


@lru_cache(CACHED_MATCHES)
def may_fit(wanted: Selector, meaning: Meaning) -> bool:
    return any(choice.fits(meaning, flag) for choice in wanted.choices for flag in (False, True))


def _by_meaning(
    inventory: Inventory, devices: Mapping[str, Device], subjects: Iterable[Series]
) -> dict[Meaning, list[Owned]]:
    found: defaultdict[Meaning, list[Owned]] = defaultdict(list)
    for name, attribute in dict.fromkeys(subjects):
        if name in devices:
            found[inventory.meaning(name, attribute)].append((devices[name], attribute))
    return found


def why_unarmed(rule: Rule, lacking: Fit | None) -> str:
    if lacking and lacking.lack:
        return f"{' '.join(lacking.subject)} lacks the input {lacking.lack.input}, as {lacking.lack.why}"
    return f"no series{f' on {rule.written.device}' if rule.written.device else ''} is {rule.inputs[rule.subject].text}"
