"""A device says that it is offline, and stays so. One that does so every night is only missed if it sleeps in."""

from collections.abc import Iterator

from msgspec import Struct

from quadwatch.detect.contract import SCORES, Detector, Result, Results
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Cause, Evidence, Finding, Recovery
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import parent
from quadwatch.domain.times import DAY, HOUR, MINUTE, duration

PATIENCE = 30 * MINUTE
NEW_FOR, A_NIGHT = 2 * DAY, 20 * HOUR  # a new device may yet turn out to sleep
SAME_HOUR, LONGER_SLEEP = 2 * HOUR, 1.5
KEPT_SLEEPS = 10


class Away(Struct):
    since: dict[str, float] = {}  # by device
    due: dict[str, float] = {}  # for those not yet reported
    sleeps: dict[str, list[tuple[float, float]]] = {}  # the start and length of its last times away


class Offline(Detector[Away]):
    name, state_type = "offline", Away

    def observe(self, entry: Entry, device: Device) -> Results:
        row, state, now = entry.rows[0], self.state, entry.time
        if row.value is False and row.attribute == "online":
            if device.name not in state.since:
                state.since[device.name], state.due[device.name] = now, now + self._patience(device, now)
        elif state.since and row.message != "command" and (since := state.since.pop(device.name, None)):
            if now - since > PATIENCE:
                state.sleeps[device.name] = [*state.sleeps.get(device.name, ()), (since, now - since)][-KEPT_SLEEPS:]
            return None if state.due.pop(device.name, None) else [Recovery(Cause(Kind.OFFLINE, device.name))]
        return None

    def tick(self, now: float) -> Iterator[Result]:
        for name in [name for name, due in self.state.due.items() if due <= now]:
            del self.state.due[name]
            since, zone = self.state.since[name], self.site.devices[name].zone
            text = f"is offline since {self.site.calendar.clock(since, now)} ({duration(now - since)})"
            yield Finding(
                cause=Cause(Kind.OFFLINE, name),
                groups=(f"offline {parent(zone)}",),
                kind=Kind.OFFLINE,
                risk="medium",
                score=SCORES["medium"],
                summary=f"{self.site.inventory.title(name)} {text}. Check its power and its network.",
                zone=zone,
                devices=(name,),
                evidence=(Evidence(self.name, name, "online", False),),
                since=since,
                lasting=True,
                standing=True,
            )

    def forget(self, device: Device) -> None:
        for table in (self.state.since, self.state.due, self.state.sleeps):
            table.pop(device.name, None)

    def resume(self, condition: Condition) -> None:
        if condition.kind is Kind.OFFLINE:
            self.state.since.setdefault(condition.cause.subject, condition.starts_at)

    def _patience(self, device: Device, now: float) -> float:
        if now - device.first_seen < NEW_FOR:
            return A_NIGHT
        sleeps = self.state.sleeps.get(device.name, ())
        alike = [length for start, length in sleeps if abs((now - start + DAY / 2) % DAY - DAY / 2) <= SAME_HOUR]
        return max(LONGER_SLEEP * max(alike), PATIENCE) if alike else PATIENCE
