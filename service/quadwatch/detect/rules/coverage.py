"""Where each rule is armed, and which input it lacks elsewhere. It needs only the inventory."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from quadwatch.detect.rules.binding import Binder, Lack
from quadwatch.domain.devices import Device
from quadwatch.domain.meanings import Series
from quadwatch.inventory.inventory import Inventory
from quadwatch.rulebook.rule import Rule


class Fit(NamedTuple):
    rule: Rule
    subject: Series
    inputs: dict[str, Series]  # empty if it lacks one
    lack: Lack | None


def fits(
    rules: Iterable[Rule], inventory: Inventory, devices: Mapping[str, Device], only: str | None = None
) -> Iterator[Fit]:
    """For each series that a rule's first input stands for, on all devices or only on one."""

    def is_flag(series: Series) -> bool:
        device = devices.get(series[0])
        return device is None or device.series.get(series[1], -1) < 0

    binder, by_meaning = Binder(inventory, is_flag), inventory.by_meaning()
    for rule in rules:
        choices = rule.inputs[rule.subject].choices
        for meaning, members in by_meaning.items():
            if not any(choice.fits(meaning, flag) for choice in choices for flag in (False, True)):
                continue
            for series in ((device.name, attribute) for device, attribute in members if only in (None, device.name)):
                found = binder.bind(rule, series)
                if isinstance(found, Lack):
                    yield Fit(rule, series, {}, found)
                elif found:
                    yield Fit(rule, series, {name: each.series for name, each in found.items() if each}, None)


def why_unarmed(rule: Rule, lacking: Fit | None) -> str:
    if lacking and lacking.lack:
        return f"{' '.join(lacking.subject)} lacks the input {lacking.lack.input}, as {lacking.lack.why}"
    return f"no series{f' on {rule.written.device}' if rule.written.device else ''} is {rule.inputs[rule.subject].text}"
