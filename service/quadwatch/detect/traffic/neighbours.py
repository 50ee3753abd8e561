"""Another gateway on the same broker is gone. Only one that was seen online is missed."""

from collections.abc import Iterator

from msgspec import Struct

from quadwatch.detect.contract import SCORES, Detector, Result
from quadwatch.domain.events import Event, Link, Neighbour
from quadwatch.domain.findings import Cause, Evidence, Finding, Recovery
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.times import MINUTE

RESTART_TIME = 3 * MINUTE  # for which a gateway may be away
HOLD = 5 * MINUTE
MAX_WATCHED = 100


class Watch(Struct):
    offline_since: float | None = None
    is_told: bool = False


class Watches(Struct):
    by_prefix: dict[str, Watch] = {}
    up_since: float | None = 0.0  # of this gateway's own connection


class NeighbourWatch(Detector[Watches]):
    name, state_type = "neighbours", Watches

    def resume(self, condition: Condition) -> None:
        if condition.cause.kind is Kind.GATEWAY_DOWN:
            self.state.by_prefix.setdefault(condition.cause.subject, Watch(condition.starts_at, is_told=True))

    def apply(self, event: Event) -> Iterator[Result]:
        watches = self.state.by_prefix
        if isinstance(event, Link):
            self.state.up_since = event.time if event.up else None
        elif isinstance(event, Neighbour) and event.status == "offline":
            if (watch := watches.get(event.prefix)) and watch.offline_since is None:
                watch.offline_since = event.time
        elif isinstance(event, Neighbour):
            if watches.pop(event.prefix, Watch()).is_told:
                ending = Ending.RECOVERED if event.status == "online" else Ending.RETIRED
                yield Recovery(Cause(Kind.GATEWAY_DOWN, event.prefix), ending=ending)
            if event.status == "online" and len(watches) < MAX_WATCHED:
                watches[event.prefix] = Watch()

    def tick(self, now: float) -> Iterator[Result]:
        if (up_since := self.state.up_since) is None:
            return
        for prefix, watch in self.state.by_prefix.items():
            since = watch.offline_since
            if since is not None and not watch.is_told and now - max(since, up_since) >= RESTART_TIME:
                watch.is_told = True
                text = f"The gateway {prefix} has been offline since {self.site.calendar.clock(since)}"
                yield Finding(
                    cause=Cause(Kind.GATEWAY_DOWN, prefix),
                    kind=Kind.GATEWAY_DOWN,
                    risk="medium",
                    score=SCORES["medium"],
                    summary=f"{text}. Start it again, or clear the retained {prefix}/status if it is retired.",
                    zone="",
                    devices=(),
                    evidence=(Evidence(self.name, None, None, None, note=text),),
                    since=since,
                    lasting=True,
                    hold=HOLD,
                )
