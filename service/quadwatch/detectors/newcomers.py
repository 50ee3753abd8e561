"""A device appears in a building where new devices are rare."""

from msgspec import Struct

from quadwatch.detectors.contract import SCORES, Detector, Device, Site
from quadwatch.domain.events import Command, Entry, Link, Loss, ModelChange
from quadwatch.domain.findings import Evidence, Finding
from quadwatch.domain.names import parent, short
from quadwatch.domain.times import DAY, HOUR, duration

SETTLED_AFTER = 7 * DAY  # with no new device
WAVE = HOUR  # devices installed together are one incident
MOST_BUILDINGS = 10_000


class Arrivals(Struct, array_like=True, gc=False):
    last: float
    wave_start: float = 0.0
    quiet_before: float = 0.0


class Known(Struct):
    buildings: dict[str, Arrivals] = {}
    relearning: dict[str, bool] = {}  # forgotten by an operator, and expected back


class Newcomers(Detector[Known]):
    name = "newcomers"
    state_type = Known

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.state = Known()

    def apply(self, event: Link | Loss | Command | ModelChange) -> None:
        if isinstance(event, Command) and event.arguments.get("relearn"):
            self.state.relearning[event.arguments["device"]] = True

    def observe(self, entry: Entry, device: Device) -> None:
        if device.messages or self.state.relearning.pop(device.name, False):
            return
        building, buildings = parent(entry.zone), self.state.buildings
        arrivals = buildings[building] = buildings.pop(building, Arrivals(entry.time))
        if len(buildings) > MOST_BUILDINGS:
            del buildings[next(iter(buildings))]
        if entry.time - arrivals.last >= SETTLED_AFTER:
            arrivals.wave_start, arrivals.quiet_before = entry.time, entry.time - arrivals.last
        arrivals.last = entry.time
        if entry.time - arrivals.wave_start < WAVE:
            self.site.found.append(
                Finding(
                    cause=f"new_device {building}",
                    kind="new_device",
                    risk="medium",
                    score=SCORES["medium"],
                    summary=f"{short(device.name)}: a new device, the first in {duration(arrivals.quiet_before)}",
                    zone=entry.zone,
                    devices=(device.name,),
                    evidence=(Evidence(self.name, device.name, None, entry.topic),),
                )
            )
