"""What operators have set for devices, zones and buildings while the gateway runs."""

from collections.abc import Mapping

from msgspec import Struct, structs

from quadwatch.domain.names import parent
from quadwatch.settings import Settings

EVERYTHING = ""  # as a target
MAX_TUNINGS = 10_000


class Tuning(Struct, frozen=True, omit_defaults=True):
    """None leaves a value to the wider target."""

    vigilance: float | None = None
    learning_rate: float | None = None
    interval_minutes: int | None = None
    paused: bool | None = None


class InForce(Struct, frozen=True, array_like=True, gc=False):
    vigilance: float
    learning_rate: float
    interval_minutes: int
    paused: bool


def scopes(zone: str, device: str | None = None) -> list[str]:
    """The targets that reach a device or a zone, narrowest first."""
    names = [zone] if device is None else [device, zone]
    while (wider := parent(names[-1])) != names[-1]:
        names.append(wider)
    return [*names, EVERYTHING]


class Controls(Struct):
    tunings: dict[str, Tuning] = {}  # by target
    groups: dict[str, str] = {}  # by device: the zone that it is judged with, in place of its own

    def tune(self, target: str, changes: Mapping[str, object]) -> None:
        tuning = structs.replace(self.tunings.pop(target, Tuning()), **changes)
        if tuning != Tuning() and len(self.tunings) < MAX_TUNINGS:
            self.tunings[target] = tuning

    def in_force(self, settings: Settings, zone: str, device: str | None = None) -> InForce:
        found = InForce(settings.joint_vigilance, settings.joint_learning_rate, settings.joint_interval_minutes, False)
        for name in reversed(scopes(zone, device)) if self.tunings else ():
            if tuning := self.tunings.get(name):
                given = {key: value for key, value in structs.asdict(tuning).items() if value is not None}
                found = structs.replace(found, **given)
        return found
