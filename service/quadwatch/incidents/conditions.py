"""How findings and recoveries change one condition."""

from typing import NamedTuple

from msgspec.structs import asdict, replace

from quadwatch.domain.findings import Evidence, Finding, Recovery
from quadwatch.domain.incidents import MAX_EVIDENCE, Condition
from quadwatch.domain.kinds import Category, Ending
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY, HOUR

WORSE_BY_FACTOR, WORSE_BY = 1.75, 2.0  # a severity must pass the one last told by both
STANDING_FROM = 4  # occurrences of a trouble, each within RETURNS_WITHIN of the last
PAGE_STANDING_FROM = 2  # a room that is too hot again need not wake anyone a third time
RETURNS_WITHIN = 30 * HOUR
SECOND_HOLD = 3  # times the first: a condition that has come back may be flapping
HOLD_SHARE = 0.6  # of the time that a standing trouble has kept returning: it must stay away for as long
SHORTEST_HOLD, LONGEST_HOLD = 6 * HOUR, 3 * DAY
LONGEST_PAGE_HOLD = HOUR  # a page must end soon after its trouble, so that the next trouble pages again


class Occurrences(NamedTuple):
    """Of a trouble that is over, and may return."""

    times: int
    first_at: float
    ended_at: float


def begun(finding: Finding, now: float, building: str | None, earlier: Occurrences | None) -> Condition:
    described = {
        name: value for name, value in asdict(finding).items() if name not in ("since", "groups", "offers", "upstream")
    }
    described |= {"evidence": _merged((), finding.evidence, is_worst=True)}
    starts_at = now if finding.since is None else finding.since
    condition = Condition(**described, building=building, starts_at=starts_at, seen_at=now, peak=finding.severity)
    times, first_at, _ = earlier or (0, starts_at, 0.0)
    return _timed(replace(condition, count=times + 1, first_at=first_at), finding, now)


def updated(old: Condition, finding: Finding, now: float) -> Condition:
    is_return = old.ends_at is not None and now - old.ends_at >= finding.hold
    is_lesser = RANK[finding.risk] < RANK[old.risk]
    # Each limit has a scale of its own, so only findings of the condition's risk are compared.
    severity, peak = (0.0 if is_lesser else finding.severity), (old.peak if finding.risk == old.risk else 0.0)
    condition = replace(
        old,
        kind=finding.kind,
        risk=old.risk if is_lesser else finding.risk,
        score=max(old.score, finding.score),
        summary=finding.summary,
        zone=finding.zone,
        devices=old.devices if old.devices == finding.devices else (*dict.fromkeys(old.devices + finding.devices),),
        evidence=_merged(old.evidence, finding.evidence, is_worst=not is_lesser and severity >= peak),
        model=finding.model,
        category=finding.category,
        waste=finding.waste,
        own_title=finding.own_title,
        suspects=finding.suspects or old.suspects,
        spreads=finding.spreads or old.spreads,
        severity=severity,
        peak=old.peak if is_lesser else max(peak, severity),
        principal=finding.principal,
        bound=finding.bound,
        features=finding.features,
        seen_at=now,
        count=old.count + is_return,
    )
    return _timed(condition, finding, now)


def recovered(old: Condition, recovery: Recovery, now: float) -> Condition:
    evidence = old.evidence
    if recovery.reading is not None and evidence:
        evidence = (replace(evidence[0], latest=recovery.reading), *evidence[1:])
    hold = old.hold if recovery.ending is Ending.RECOVERED else 0.0
    return replace(old, evidence=evidence, ends_at=now, ending=recovery.ending, hold=hold)


def ended(old: Condition, ending: Ending, now: float) -> Condition:
    """For good. One that had ended by itself keeps its own time."""
    return old if old.is_over else replace(old, ends_at=old.ends_at or now, ending=ending, is_over=True)


def is_clearly_worse(condition: Condition) -> bool:
    return condition.severity >= max(WORSE_BY_FACTOR * condition.told, condition.told + WORSE_BY)


def _timed(condition: Condition, finding: Finding, now: float) -> Condition:
    hold, is_page = finding.hold, condition.risk == "high"
    keeps_returning = condition.count >= (PAGE_STANDING_FROM if is_page else STANDING_FROM)
    keeps_returning &= not _pages_each_time(condition)
    if condition.count > 1:
        hold = max(hold, min(SECOND_HOLD * hold, LONGEST_PAGE_HOLD if is_page else DAY))
    if keeps_returning:
        hold = max(hold, RETURNS_WITHIN if is_page else SHORTEST_HOLD)
        hold = max(hold, min(HOLD_SHARE * (now - (condition.first_at or now)), LONGEST_HOLD))
    return replace(
        condition,
        lasting=finding.lasting,
        standing=finding.standing or keeps_returning,
        hold=hold,
        ends_at=None if finding.lasting else now,
        ending=None if finding.lasting else Ending.NOT_AGAIN,
        is_over=False,
    )


def _pages_each_time(condition: Condition) -> bool:
    """A freezer that fails again, or a second fire, is never a habit."""
    category = condition.category or condition.kind.category
    return condition.risk == "high" and category not in (Category.COMFORT, Category.SENSOR, Category.ENERGY)


def _merged(old: tuple[Evidence, ...], new: tuple[Evidence, ...], is_worst: bool) -> tuple[Evidence, ...]:
    """One piece for each series, with its first, worst and latest reading. The latest finding's come first."""
    earlier, pieces = {(piece.device, piece.attribute): piece for piece in old}, []
    for piece in new:
        before, seen = earlier.pop((piece.device, piece.attribute), None), piece.observed
        first, worst = (before.first, seen if is_worst else before.worst) if before else (seen, seen)
        pieces.append(replace(piece, first=first, worst=worst, latest=seen))
    return (*pieces, *earlier.values())[:MAX_EVIDENCE]
