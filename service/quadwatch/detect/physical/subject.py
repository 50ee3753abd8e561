"""One series as the physical checks see it, and how they speak of it."""

from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from quadwatch.detect.contract import SCORES, Site
from quadwatch.domain.devices import Device
from quadwatch.domain.findings import Cause, Evidence, Finding, Recovery
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.names import parent
from quadwatch.domain.rows import Risk, Value
from quadwatch.domain.times import HOUR, duration
from quadwatch.domain.units import convert, convert_difference
from quadwatch.domain.wording import amount
from quadwatch.methods.online import Regression


class Notes(Struct, omit_defaults=True, gc=False):
    """What the checks remember of one series."""

    open: tuple[Kind, ...] = ()  # its conditions
    numbers: dict[str, float] = {}  # each check names its own
    days: dict[str, list[tuple[float, ...]]] = {}  # the same, for the last few days


@dataclass(slots=True)
class Subject:
    site: Site
    device: Device
    attribute: str
    meaning: Meaning
    notes: Notes
    model: Regression | None = None  # made from the notes

    def say(self, value: Value) -> str:
        return amount(value, self.meaning.unit)

    def since(self, start: float, now: float) -> str:
        return f"since {self.site.calendar.clock(start, now)} ({duration(max(now - start, 1))})"

    def own(self, value: float, unit: str, is_difference: bool = False) -> float | None:
        """In the series' unit, if that is known."""
        return in_unit(value, unit, self.meaning.unit, is_difference)

    def spell(self, name: str, holds: bool, now: float) -> float | None:
        """Since when something has held, if it does."""
        if holds:
            return self.notes.numbers.setdefault(name, now)
        self.notes.numbers.pop(name, None)
        return None

    def finding(
        self,
        kind: Kind,
        text: str,
        observed: Value | None,
        band: tuple[float | None, float | None] = (None, None),
        risk: Risk = "medium",
        **more: Any,
    ) -> list[Finding]:
        """Unless told otherwise it is a standing task. It lasts until `well`."""
        device, meaning = self.device, self.meaning
        self.notes.open += (kind,) * (kind not in self.notes.open)
        evidence = Evidence(
            "physical", device.name, self.attribute, observed, *band, "", meaning.quantity, meaning.unit
        )
        groups = f"{kind} {device.zone}", f"{kind} {parent(device.zone)} {self.attribute}"
        usual: dict[str, Any] = {"standing": risk != "high", "hold": HOUR, "groups": groups}
        finding = Finding(
            cause=Cause(kind, device.name, self.attribute, "carbon_monoxide" * (kind is Kind.ALARM)),
            kind=kind,
            risk=risk,
            score=SCORES[risk],
            summary=f"{self.site.inventory.title(device.name)}{text}.",
            zone=device.zone,
            devices=(device.name,),
            evidence=(evidence,),
            lasting=True,
            **usual | more,
        )
        return [finding]

    def well(self, kind: Kind, reading: Value | None = None, **more: Any) -> list[Recovery]:
        if kind not in self.notes.open:
            return []
        self.notes.open = tuple(each for each in self.notes.open if each is not kind)
        return [
            Recovery(
                Cause(kind, self.device.name, self.attribute, "carbon_monoxide" * (kind is Kind.ALARM)), reading, **more
            )
        ]


def in_unit(value: float, unit: str | None, wanted: str | None, is_difference: bool = False) -> float | None:
    if unit is None or wanted is None:
        return None
    return (convert_difference if is_difference else convert)(value, unit, wanted)
