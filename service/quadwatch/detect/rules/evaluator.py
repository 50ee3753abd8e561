"""Takes every rule through pending, firing and resolved.

Theory of operation
- A rule answers for one series at a time. True starts its wait, and it fires once it has been true for that long.
  False ends it. Unknown, such as a fan that is not asked to run, neither starts nor ends anything, and is not counted.
- Between the two lies `NOT_CLEAR`: no longer true, so a wait is over, but not well enough to end a firing.
- Rules with the same cause are degrees of one trouble. The worst that is true speaks, and it ends when none holds.
- A reading completes a wait, so that one reading never pages. The clock does so only where a reading is known to hold
  until the next.
- A rule on single readings that is true again while its incident is held open goes on at once, so a series that hovers
  at its limit pages once.
- A rule that no longer applies to a series ends there, whatever took it away.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from quadwatch.detect.contract import SCORES, Site
from quadwatch.domain.commands import EndReplay
from quadwatch.domain.events import Event, Link
from quadwatch.domain.findings import Cause, Evidence, Finding, Persistence, Recovery, Sign, Suspect, Waste
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Ending
from quadwatch.domain.meanings import Series
from quadwatch.domain.rows import RANK, Value
from quadwatch.domain.times import DAY, HOUR, MINUTE, duration
from quadwatch.rulebook.rule import Policy

HOLD_GAPS, LONGEST_HOLD = 2, HOUR  # one good reading must not be enough to resolve an incident
FLAPS_WITHIN = HOUR  # what fires again this soon gets the longest hold
BACKLOG_TIME = MINUTE  # after a restart, the reading that ended a wait may still be in the broker's queue
TIMES_EXCURSION, LONGEST_PATIENCE, EXCURSION_FADE = 2, 3 * HOUR, 0.95  # the last for each day
MAX_EPISODES = 250_000  # past this, a rule that is true is reported at once, and not followed
PENDING = "pending"


class Answer(IntEnum):
    FALSE, TRUE, NOT_CLEAR, UNKNOWN = range(4)


class Report(Struct, frozen=True, array_like=True):
    """What a rule says of a series, but for its name."""

    sentence: tuple[tuple[str, str], ...]  # text, each followed by a placeholder that is filled in here, or ""
    evidence: tuple[Evidence, ...]
    groups: tuple[str, ...]
    severity: float = 0.0
    waste: Waste | None = None
    since: float | None = None  # if it knows better than the evaluator
    score: float | None = None
    title: str = ""
    suspects: tuple[str, ...] = ()  # parts
    spreads: bool = False


class Track(Struct, omit_defaults=True):
    """One rule on one series, from its first true answer."""

    since: float
    seen_at: float
    elapsed: float = 0.0  # seconds for which it was true
    is_true: bool = True
    is_firing: bool = False
    due: float = inf  # when the clock makes it speak
    is_postponed: bool = False
    ended_at: float | None = None
    report: Report | None = None

    @property
    def holds(self) -> bool:
        return self.ended_at is None and (self.is_firing or self.is_true)


class Episode(Struct, omit_defaults=True):
    zone: str
    tracks: dict[str, Track] = {}  # by rule
    is_open: bool = False  # its condition is
    ended_at: float | None = None
    hold: float = 0.0  # as last told


class Episodes(Struct):
    by_cause: dict[Cause, Episode] = {}
    excursions: dict[Cause, tuple[float, float]] = {}  # the longest wait that ended by itself, and when


class Evaluator:
    def __init__(self, state: Episodes, site: Site, bound: Callable[[Cause], Mapping[str, Policy] | None]) -> None:
        """`bound` gives the rules that now apply to a cause, the riskiest first, or None if that is not known yet."""
        self.state, self._site, self._bound = state, site, bound
        self._on_clock = {cause: None for cause, each in state.by_cause.items() if _is_on_clock(each)}

    @property
    def needs_ticks(self) -> bool:
        return bool(self._on_clock)

    def track(self, cause: Cause, rule: str) -> Track | None:
        episode = self.state.by_cause.get(cause)
        return episode.tracks.get(rule) if episode else None

    def answer(
        self,
        cause: Cause,
        rule: Policy,
        answer: Answer,
        time: float,
        zone: str,
        reading: Value | None,
        report: Report | None = None,
        by_clock: bool = False,
    ) -> list[Sign]:
        """Give the riskiest rule's answer first. A true one needs a report."""
        episodes = self.state.by_cause
        if (episode := episodes.get(cause)) is None:
            if answer is not Answer.TRUE or report is None:
                return []
            episode = Episode(zone)
            if len(episodes) >= MAX_EPISODES:
                return [replace(self._finding(cause, episode, rule, Track(time, time), report, time), lasting=False)]
            episodes[cause] = episode
        track = episode.tracks.get(rule.id)
        if answer is Answer.TRUE and report:
            episode.zone = zone
            return self._true(cause, episode, rule, time, report, by_clock)
        if track is None or track.ended_at is not None:
            return []
        episode.zone, track.is_true, track.due = zone, False, inf
        gap, track.seen_at = time - track.seen_at, time
        if answer is Answer.UNKNOWN:
            pass
        elif not track.is_firing:
            del episode.tracks[rule.id]
            if rule.excursions and not episode.is_open:
                self.state.excursions[cause] = max(self._longest_excursion(cause, time), time - track.since), time
        elif answer is Answer.FALSE:
            track.ended_at, track.report = time, None
        elif report and self._speaks(episode, rule, cause):
            return [self._finding(cause, episode, rule, track, report, time, gap)]
        return self._end(cause, episode, Ending.RECOVERED, time, reading)

    def tick(self, now: float) -> Iterator[Sign]:
        for cause in list(self._on_clock):
            episode = self.state.by_cause.get(cause)
            if episode and any(track.due <= now for track in episode.tracks.values()):
                for rule in (self._bound(cause) or {}).values():
                    if (track := episode.tracks.get(rule.id)) and track.due <= now:
                        track.is_firing, track.due = True, inf
                        if track.report and self._speaks(episode, rule, cause):
                            yield self._finding(cause, episode, rule, track, track.report, now)
            if not (episode and _is_on_clock(episode)):
                del self._on_clock[cause]

    def tidy(self, now: float) -> None:
        for cause, episode in list(self.state.by_cause.items()):
            since = now - max(episode.hold, FLAPS_WITHIN)
            episode.tracks = {name: t for name, t in episode.tracks.items() if t.ended_at is None or t.ended_at > since}
            if not (episode.tracks or episode.is_open):
                del self.state.by_cause[cause]

    def sweep(self, now: float, causes: Iterable[Cause]) -> Iterator[Sign]:
        """End the rules that no longer apply to these."""
        for cause in list(causes):
            if (episode := self.state.by_cause.get(cause)) and (bound := self._bound(cause)) is not None:
                episode.tracks = {name: track for name, track in episode.tracks.items() if name in bound}
                yield from self._end(cause, episode, Ending.UNWATCHED, now, None)

    def apply(self, event: Event) -> None:
        if not isinstance(event, EndReplay | Link):
            return
        for episode in filter(None, map(self.state.by_cause.get, self._on_clock)):
            for name, track in list(episode.tracks.items()):
                if isinstance(event, EndReplay) and not track.is_firing:  # a recording's last reading must not page
                    del episode.tracks[name]
                # Only once, or a connection that keeps dropping would hide it.
                elif not track.is_postponed and track.due < event.time + BACKLOG_TIME:
                    track.due, track.is_postponed = event.time + BACKLOG_TIME, True

    def resume(self, condition: Condition, likely: Iterable[str]) -> None:
        """After lost state: these rules are taken to be firing, unless it is known which is."""
        episode = self.state.by_cause.setdefault(condition.cause, Episode(condition.zone))
        if not episode.is_open:
            episode.is_open, episode.hold = True, condition.hold
            for name in likely:
                episode.tracks[name] = Track(condition.starts_at, condition.seen_at, is_true=False, is_firing=True)

    def hand_over(self, old: Series, new: Series) -> None:
        """Its condition has ended with the old name, and begins again under the new one at the next tick."""
        state = self.state
        for cause in [each for each in state.excursions if each.series == old]:
            state.excursions[replace(cause, subject=new[0], detail=new[1])] = state.excursions.pop(cause)
        for cause in [each for each in state.by_cause if each.series == old]:
            renamed = replace(cause, subject=new[0], detail=new[1])
            episode = state.by_cause[renamed] = state.by_cause.pop(cause)
            episode.is_open, self._on_clock[renamed] = False, None
            for track in (each for each in episode.tracks.values() if each.report):
                track.due = 0.0 if track.is_firing else track.due
                track.report = _renamed(track.report, old, new)

    def forget(self, series: Iterable[Series]) -> None:
        gone, state = set(series), self.state
        state.by_cause = {cause: each for cause, each in state.by_cause.items() if cause.series not in gone}
        state.excursions = {cause: each for cause, each in state.excursions.items() if cause.series not in gone}

    def _true(
        self, cause: Cause, episode: Episode, rule: Policy, time: float, report: Report, by_clock: bool
    ) -> list[Sign]:
        track, gap = episode.tracks.get(rule.id), 0.0
        if track is None or (track.ended_at is not None and (rule.period or time - track.ended_at >= episode.hold)):
            since = time - rule.period if report.since is None else report.since
            track = episode.tracks[rule.id] = Track(since, time, rule.period)
        else:
            gap = max(time - track.seen_at, 0.0)
            track.elapsed += rule.period or gap * track.is_true
        track.seen_at, track.is_true, track.ended_at, track.report = max(time, track.seen_at), True, None, report
        patience = (
            min(TIMES_EXCURSION * self._longest_excursion(cause, time), LONGEST_PATIENCE) if rule.excursions else 0
        )
        wait = max(rule.wait, patience)
        track.is_firing |= track.elapsed >= wait and not (track.is_postponed and time < track.due < inf)
        if not track.is_firing:
            due = time + wait - track.elapsed if by_clock else inf
            track.due = max(due, track.due) if track.is_postponed and track.due < inf else due
            self._on_clock |= {cause: None} if by_clock else {}
            return [Persistence(cause, PENDING, f"{rule.id} must hold for {duration(wait)}", keeps_open=False)]
        track.due = inf
        if rule.accept_after and time - track.since > rule.accept_after:
            episode.tracks.clear()
            return self._end(cause, episode, Ending.ACCEPTED, time, report.evidence[0].observed)
        return (
            [self._finding(cause, episode, rule, track, report, time, gap)]
            if self._speaks(episode, rule, cause)
            else []
        )

    def _speaks(self, episode: Episode, rule: Policy, cause: Cause) -> bool:
        if len(episode.tracks) == 1:
            return True
        firing = {name for name, track in episode.tracks.items() if track.is_firing and track.is_true}
        worst = next((each for each in (self._bound(cause) or {}).values() if each.id in firing), rule)
        return worst.id == rule.id or RANK[worst.risk] < RANK[rule.risk]

    def _end(self, cause: Cause, episode: Episode, ending: Ending, time: float, reading: Value | None) -> list[Sign]:
        if not episode.is_open or any(track.holds for track in episode.tracks.values()):
            return []
        episode.is_open, episode.ended_at = False, time
        return [Recovery(cause, reading, ending)]

    def _longest_excursion(self, cause: Cause, now: float) -> float:
        longest, then = self.state.excursions.get(cause, (0.0, now))
        return float(longest * EXCURSION_FADE ** ((now - then) // DAY))

    def _finding(
        self, cause: Cause, episode: Episode, rule: Policy, track: Track, report: Report, time: float, gap: float = 0.0
    ) -> Finding:
        is_flapping = not episode.is_open and episode.ended_at is not None and time - episode.ended_at <= FLAPS_WITHIN
        adapted = LONGEST_HOLD if is_flapping else max(HOLD_GAPS * gap, episode.hold) * episode.is_open
        episode.is_open, episode.hold = True, max(rule.hold, min(adapted, LONGEST_HOLD))
        lasted, longest = duration(max(time - track.since, 1)), self._longest_excursion(cause, time)
        late = {
            "": "",
            "since": f"since {self._site.calendar.clock(track.since, time)} ({lasted})",
            "lasted": lasted,
            "back_within": f", and back within {duration(longest)} after {rule.excursions}" * (longest >= MINUTE),
        }
        return Finding(
            cause=cause,
            groups=report.groups,
            kind=rule.kind,
            category=rule.category,
            risk=rule.risk,
            score=report.score or SCORES[rule.risk],
            severity=report.severity,
            summary=self._site.inventory.title(cause.subject)
            + "".join(text + late[key] for text, key in report.sentence),
            zone=episode.zone,
            devices=(cause.subject,),
            evidence=report.evidence,
            waste=report.waste,
            own_title=report.title,
            suspects=tuple(Suspect(cause.subject, part) for part in report.suspects),
            spreads=report.spreads,
            since=track.since,
            lasting=True,
            standing=rule.standing,
            hold=episode.hold,
        )


def _is_on_clock(episode: Episode) -> bool:
    return any(track.due < inf for track in episode.tracks.values())


def _renamed(report: Report | None, old: Series, new: Series) -> Report | None:
    def piece(each: Evidence) -> Evidence:
        attribute = new[1] if each.attribute == old[1] else each.attribute
        return replace(each, device=new[0], attribute=attribute) if each.device == old[0] else each

    return report and replace(report, evidence=tuple(map(piece, report.evidence)))
