"""Follows a series past the limits of settings/harm.py.

A relative limit is a distance from what is usual: cold storage's level, or the worst that plant does on ordinary days.
Cold storage also learns how long its defrosts and open doors last, and must stay warm for clearly longer.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from quadwatch.detect.contract import Result
from quadwatch.detect.physical.periods import Period
from quadwatch.detect.physical.subject import Subject, in_unit
from quadwatch.domain.kinds import Category, Ending, Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY, HOUR, MINUTE, duration
from quadwatch.methods.online import quantile
from quadwatch.settings.harm import ABOVE, Harm

KEPT_DAYS, PLANT_DAYS = 14, 7  # plant must have shown a whole week, with its days off
TIMES_LONGEST, LONGEST_WAIT = 2, 3 * HOUR
SPELL_FADE = 0.95  # a day
SEASON_OVER_AFTER = 7 * DAY  # plant that no one has started again is off on purpose
HOLD = 15 * MINUTE


class Limit(NamedTuple):
    """A harm in a series' own unit."""

    name: str
    harm: Harm
    limit: float
    step: float

    def bound(self, subject: Subject) -> float | None:
        usual = subject.notes.numbers.get("usual")
        return (
            self.limit if not self.harm.is_relative else None if usual is None else usual + self.harm.side * self.limit
        )


def limits_of(meaning: Meaning, harms: Mapping[str, Harm]) -> tuple[Limit, ...]:
    """The riskiest come first."""
    found = []
    for name, harm in sorted(harms.items(), key=lambda item: -RANK[item[1].risk]):
        is_there = not harm.places or meaning.context in harm.places or meaning.part in harm.places
        if (
            harm.quantity == meaning.quantity
            and is_there
            and meaning.part not in ("low_flag", "ok_flag")
            and meaning.role in ("measured", "housekeeping")
        ):
            limit = in_unit(harm.limit, harm.unit, meaning.unit, harm.is_relative)
            if limit is not None and (step := in_unit(harm.step, harm.unit, meaning.unit, is_difference=True)):
                found.append(Limit(name, harm, limit, step))
    return tuple(found)


def follow(subject: Subject, limits: tuple[Limit, ...], value: float, time: float) -> Iterator[Result]:
    numbers, holding, told = subject.notes.numbers, set[Kind](), set[Kind]()
    for limit in limits:
        harm, bound, began = limit.harm, limit.bound(subject), numbers.get(limit.name)
        if bound is None:
            holding.add(harm.kind)
            continue
        excess, is_open = harm.side * (value - bound), harm.kind in subject.notes.open
        since = subject.spell(limit.name, excess > 0, time)
        if began and since is None and harm.is_relative and not is_open:
            numbers["longest"] = max(numbers.get("longest", 0.0), time - began)
        wait = max(harm.minutes * MINUTE, min(TIMES_LONGEST * numbers.get("longest", 0.0), LONGEST_WAIT))
        if since is not None and harm.kind is Kind.STOPPED and time - since > SEASON_OVER_AFTER:
            yield from subject.well(harm.kind, value, ending=Ending.ACCEPTED)
            numbers.clear()
            subject.notes.days.clear()
        elif since is not None and time - since >= wait and harm.kind not in told:
            told.add(harm.kind)
            yield from _finding(subject, limit, value, bound, since, time)
        elif not (is_open and excess > -limit.step / 2):
            continue
        holding.add(harm.kind)
    for kind in sorted({limit.harm.kind for limit in limits} - holding):
        yield from subject.well(kind, value)


def learn(subject: Subject, limit: Limit, period: Period, is_day: bool) -> None:
    """What is usual, for a relative limit. Cold storage knows it from its first hour."""
    notes, harm = subject.notes, limit.harm
    is_cold = harm.kind is not Kind.STOPPED
    if harm.kind in notes.open or not period.readings:
        return
    if is_day:
        seen = period.mean if is_cold else period.high if harm.side == ABOVE else period.low
        days = notes.days["usual"] = [*notes.days.get("usual", ()), (seen,)][-KEPT_DAYS:]
        if is_cold or len(days) >= PLANT_DAYS:
            notes.numbers["usual"] = quantile([day for (day,) in days], 0.5 if is_cold else float(harm.side == ABOVE))
        notes.numbers["longest"] = SPELL_FADE * notes.numbers.get("longest", 0.0)
    elif is_cold and "usual" not in notes.days:
        notes.numbers["usual"] = min(period.mean, notes.numbers.get("usual", period.mean))


def _finding(subject: Subject, limit: Limit, value: float, bound: float, since: float, time: float) -> list[Result]:
    harm, numbers, say = limit.harm, subject.notes.numbers, subject.say
    text = f" {harm.what}: {subject.attribute} is {say(value)}, {'above' if harm.side == ABOVE else 'below'} "
    text += f"{say(round(bound, 1))} {subject.since(since, time)}"
    if harm.is_relative:
        usual = "about" if harm.kind is not Kind.STOPPED else "at most" if harm.side == ABOVE else "at least"
        text += f". It is usually {usual} {say(round(numbers['usual'], 1))}"
    if numbers.get("longest", 0.0) >= MINUTE and harm.kind is not Kind.STOPPED:
        text += f", and back within {duration(numbers['longest'])} after a defrost or an open door"
    more = {
        "since": since,
        "severity": harm.side * (value - bound) / limit.step,
        "category": Category.EQUIPMENT if harm.is_relative else None,
        "standing": harm.kind is Kind.LOW_BATTERY,
        "hold": HOLD,
    }
    band = (None, bound) if harm.side == ABOVE else (bound, None)
    return [*subject.finding(harm.kind, f"{text}. {harm.advice}", value, band, harm.risk, **more)]
