"""A device appears in a building where new devices are rare."""

from msgspec import Struct

from quadwatch.detect.contract import SCORES, Detector, Results
from quadwatch.detect.security.findings import NEW_TOPICS
from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event
from quadwatch.domain.findings import Cause, Evidence, Finding
from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import parent
from quadwatch.domain.times import DAY, HOUR, duration

SETTLED_AFTER = 7 * DAY  # with no new device
WAVE = HOUR  # devices installed together are one incident
MAX_BUILDINGS = 10_000
CHECK = "Check that someone installed it."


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
    sees_routine = False

    def apply(self, event: Event) -> None:
        if isinstance(event, ForgetDevice) and event.relearn:
            self.state.relearning[event.device] = True

    def observe(self, entry: Entry, device: Device) -> Results:
        if device.messages or self.state.relearning.pop(device.name, False):
            return None
        building, buildings = parent(entry.zone), self.state.buildings
        arrivals = buildings[building] = buildings.pop(building, Arrivals(entry.time))
        if len(buildings) > MAX_BUILDINGS:
            del buildings[next(iter(buildings))]
        if entry.time - arrivals.last >= SETTLED_AFTER:
            arrivals.wave_start, arrivals.quiet_before = entry.time, entry.time - arrivals.last
        arrivals.last = entry.time
        if entry.time - arrivals.wave_start < WAVE:
            title = self.site.inventory.title(device.name)
            return [
                Finding(
                    cause=Cause(Kind.NEW_DEVICE, building),
                    offers=(NEW_TOPICS,),  # it may be the first of a spray
                    kind=Kind.NEW_DEVICE,
                    risk="medium",
                    score=SCORES["medium"],
                    summary=f"{title}: a new device, the first in {duration(arrivals.quiet_before)}. {CHECK}",
                    zone=entry.zone,
                    devices=(device.name,),
                    evidence=(Evidence(self.name, device.name, None, entry.topic),),
                )
            ]
        return None
