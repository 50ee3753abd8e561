"""A device says that it is offline, and stays so. One that does so every night is only missed if it sleeps in."""

from msgspec import Struct, field, msgpack

from quadwatch.detect.contract import Detector, Results, Site
from quadwatch.detect.rules.evaluator import Answer, Episodes, Evaluator, Report
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Cause, Evidence
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import parent
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.rulebook.rule import Policy

PATIENCE = 30 * MINUTE
NEW_FOR, A_NIGHT = 2 * DAY, 20 * HOUR  # a new device may yet turn out to sleep
SAME_HOUR, LONGER_SLEEP = 2 * HOUR, 1.5
KEPT_SLEEPS = 10
RULE = Policy("offline", Kind.OFFLINE, "medium", standing=True)


class Away(Struct):
    since: dict[str, float] = {}  # by device
    episodes: Episodes = field(default_factory=Episodes)
    sleeps: dict[str, list[tuple[float, float]]] = {}  # the start and length of its last times away


class Offline(Detector[Away]):
    name, version, state_type = "offline", 2, Away

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._evaluator = Evaluator(self.state.episodes, site, lambda _: {RULE.id: RULE})

    def load(self, data: bytes) -> None:
        super().load(data)
        self._evaluator = Evaluator(self.state.episodes, self.site, lambda _: {RULE.id: RULE})

    def upgraded(self, version: int, data: bytes) -> bytes:
        old = msgpack.decode(data)
        self.load(data)
        for name, due in old["due"].items():
            self._went_away(self.site.devices[name], old["since"][name], due - old["since"][name])
        return self.dump()

    def observe(self, entry: Entry, device: Device) -> Results:
        row, state, now = entry.rows[0], self.state, entry.time
        if row.value is False and row.attribute == "online":
            if device.name not in state.since:
                state.since[device.name] = now
                return self._went_away(device, now, self._patience(device, now))
        elif state.since and row.message != "command" and (since := state.since.pop(device.name, None)):
            if now - since > PATIENCE:
                state.sleeps[device.name] = [*state.sleeps.get(device.name, ()), (since, now - since)][-KEPT_SLEEPS:]
            found = self._evaluator.answer(Cause(Kind.OFFLINE, device.name), RULE, Answer.FALSE, now, device.zone, None)
            state.episodes.by_cause.pop(Cause(Kind.OFFLINE, device.name), None)  # its next absence is judged afresh
            return found
        return None

    def tick(self, now: float) -> Results:
        return self._evaluator.tick(now) if self._evaluator.needs_ticks else None

    def forget(self, device: Device) -> None:
        self.state.sleeps.pop(device.name, None)
        if self.state.since.pop(device.name, None):
            self._evaluator.forget([(device.name, "")])

    def resume(self, condition: Condition) -> None:
        if condition.kind is Kind.OFFLINE:
            self.state.since.setdefault(condition.cause.subject, condition.starts_at)
            self._evaluator.resume(condition, [RULE.id])

    def _went_away(self, device: Device, now: float, patience: float) -> Results:
        report = Report(
            sentence=((" is offline ", "since"), (". Check its power and its network.", "")),
            evidence=(Evidence(self.name, device.name, "online", False),),
            groups=(f"offline {parent(device.zone)}",),
        )
        cause, rule = Cause(Kind.OFFLINE, device.name), RULE._replace(wait=patience)
        return self._evaluator.answer(cause, rule, Answer.TRUE, now, device.zone, False, report, by_clock=True)

    def _patience(self, device: Device, now: float) -> float:
        if now - device.first_seen < NEW_FOR:
            return A_NIGHT
        sleeps = self.state.sleeps.get(device.name, ())
        alike = [length for start, length in sleeps if abs((now - start + DAY / 2) % DAY - DAY / 2) <= SAME_HOUR]
        return max(LONGER_SLEEP * max(alike), PATIENCE) if alike else PATIENCE
