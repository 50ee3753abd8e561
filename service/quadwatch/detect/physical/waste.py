"""Water and energy that are used for nothing."""

from collections.abc import Iterator

from quadwatch.detect.contract import Result
from quadwatch.detect.physical.checks import Check, Review
from quadwatch.detect.physical.periods import Period
from quadwatch.detect.physical.subject import Subject, in_unit
from quadwatch.domain.findings import Waste
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.times import DAY, HOUR, duration
from quadwatch.methods.online import Regression, quantile

FLOWS_FOR = 22 * HOUR  # a night is in any such span
LONGEST_UNREAD_HOURS = 2
QUIET_SHARE = 0.15  # of a day's hours, in which only the leak flows
SWITCHED_PARTS = ("lighting", "fan")  # that an empty room does not need
LEAST_KW, ON_SHARE = 0.03, 0.5  # a load is on above this, and above this share of its use in an occupied room
EMPTY_HOURS, WASTEFUL_DAYS = 10, 3  # on in an empty room: in a day, and for days in a row
MOSTLY_IDLE, IDLE_AFTER_HOURS, LEAST_RUNS, TIMES_LONGEST_RUN = 0.97, 168, 2, 2
HEATS_BELOW, COOLS_ABOVE = 15.0, 20.0  # °C outdoors
METER_DAYS, METER_READY_DAYS, METER_SETTLED_DAYS = 84, 21, 10
EXCESS_ERRORS, EXCESS_SHARE, EXCESS_DAYS, ACCEPT_AFTER_DAYS = 5.0, 0.4, 3, 28
WHOLE_DAY = 0.9  # of its most readings in a day


def kilowatts(subject: Subject, period: Period, hours: float) -> float | None:
    """The mean, from a power, a meter's total, or the energy of each interval."""
    meaning, notes = subject.meaning, subject.notes
    if meaning.is_counter and "counts" not in notes.numbers:  # until now, its totals were taken for amounts
        notes.numbers.clear()
        notes.days.clear()
        notes.numbers["counts"] = 1.0
    if meaning.quantity == "power":
        return in_unit(period.mean, meaning.unit, "kW")
    if meaning.quantity != "energy":
        return None
    used = period.rise if meaning.is_counter else period.total
    return in_unit(used / hours, meaning.unit, "kWh") if used >= 0 else None


def _water(subject: Subject, hour: Period, review: Review) -> Iterator[Result]:
    days, meaning, flow = subject.notes.days, subject.meaning, hour.rise
    hours = (review.now - subject.notes.numbers.get("read at", review.now - HOUR)) / HOUR
    subject.notes.numbers["read at"], flow = review.now, flow / hours
    # A meter that speaks seldom, or only when it turns, may have stood still meanwhile.
    if hours > LONGEST_UNREAD_HOURS and (
        Kind.WASTE not in subject.notes.open or flow < min(days.get("flows", [(0.0,)]))[0]
    ):
        flow = 0.0
    if (since := subject.spell("flows", flow > 0, review.now - HOUR)) is None:
        days.pop("flows", None)
        yield from subject.well(Kind.WASTE) if flow == 0 else ()
        return
    flows = days["flows"] = [*days.get("flows", ()), (flow,)][-24:]
    if review.now - since >= FLOWS_FOR:
        litres = in_unit(quantile([each for (each,) in flows], QUIET_SHARE), meaning.unit, "L")
        text = f": water has not stopped flowing {subject.since(since, review.now)}"
        text += f", which wastes about {24 * litres:,.0f} L a day" if litres else ""
        waste = Waste(round(24 * litres), "L") if litres else None
        text += ". Look for a running toilet, an open tap or a leak"
        yield from subject.finding(Kind.WASTE, text, hour.last, since=since, waste=waste)


def _empty_room(subject: Subject, hour: Period, review: Review) -> list[Result]:
    numbers, people = subject.notes.numbers, review.partner(subject, "occupancy")
    load = kilowatts(subject, hour, 1.0) if subject.meaning.quantity != "running" else min(hour.low, hour.last)
    if people and load is not None:
        if max(people[1].high, people[1].last) > 0:
            numbers["in use"] = max(load, numbers.get("in use", 0.0))
        elif "in use" in numbers and load > max(LEAST_KW, ON_SHARE * numbers["in use"]):
            numbers["empty hours"] = numbers.get("empty hours", 0.0) + 1
            numbers["empty load"] = numbers.get("empty load", 0.0) + load
    return []


def _empty_room_day(subject: Subject, day: Period, review: Review) -> Iterator[Result]:
    numbers = subject.notes.numbers
    hours, used = numbers.pop("empty hours", 0.0), numbers.pop("empty load", 0.0)
    if hours < EMPTY_HOURS / 2:
        yield from subject.well(Kind.WASTE)
    since = subject.spell("wasteful", hours >= EMPTY_HOURS, review.now - DAY)
    if since and review.now - since >= WASTEFUL_DAYS * DAY:
        waste = None if subject.meaning.quantity == "running" else Waste(round(used, 1), "kWh")
        text = (
            f": {subject.attribute} is on in an empty room for {hours:.0f} h a day, {subject.since(since, review.now)}"
        )
        text += f", which wastes about {waste.per_day:g} kWh a day" if waste else ""
        text += ". Check its schedule, or link it to the presence sensor"
        yield from subject.finding(Kind.WASTE, text, day.last, since=since, waste=waste, hold=DAY)


def _running_on(subject: Subject, hour: Period, review: Review) -> Iterator[Result]:
    """Plant that nearly always stands, and has only ever run briefly."""
    numbers, now = subject.notes.numbers, review.now
    began, since = numbers.get("runs"), subject.spell("runs", hour.low > 0, now - HOUR)
    if since is None:
        numbers["hours"] = numbers.get("hours", 0.0) + 1
        numbers["busy hours"] = numbers.get("busy hours", 0.0) + (hour.high > 0)
        if began and Kind.RUNNING_ON not in subject.notes.open:
            numbers["longest run"] = max(numbers.get("longest run", 0.0), now - HOUR - began)
            numbers["busy hours"] += (now - HOUR - began) / HOUR
        yield from subject.well(Kind.RUNNING_ON, hour.last)
        return
    hours, longest = numbers.get("hours", 0.0), numbers.get("longest run", 0.0) + HOUR
    is_standby = hours >= IDLE_AFTER_HOURS and LEAST_RUNS <= numbers["busy hours"] <= (1 - MOSTLY_IDLE) * hours
    if is_standby and now - since >= TIMES_LONGEST_RUN * longest:
        text = f" does not stop: {subject.attribute} is {subject.say(hour.last)}, running {subject.since(since, now)}"
        text += f". It usually stops within {duration(longest)}. Check why it started, and its timer"
        yield from subject.finding(Kind.RUNNING_ON, text, hour.last, since=since, standing=False)


def _meter(subject: Subject, day: Period, review: Review) -> Iterator[Result]:
    """A day's use against what the kind of day and the outdoor temperature have led to before."""
    notes, now, load = subject.notes, review.now, kilowatts(subject, day, 24.0)
    fullest = notes.numbers["readings"] = max(day.readings, WHOLE_DAY * notes.numbers.get("readings", 0.0))
    if load is None or day.readings < WHOLE_DAY * fullest:
        return
    outdoor = review.partner(subject, "outdoor_temperature")
    if outdoor and not outdoor[1].readings:  # it may have been any weather
        return
    celsius = in_unit(outdoor[1].mean, outdoor[0].meaning.unit, "°C") if outdoor else None
    celsius = HEATS_BELOW if celsius is None else celsius
    heating, cooling = max(HEATS_BELOW - celsius, 0.0), max(celsius - COOLS_ABOVE, 0.0)
    features = (1.0, float(subject.site.calendar.slot(now - DAY / 2) >= 24), heating, cooling)
    days = notes.days.setdefault("meter", [])
    if len(days) >= METER_READY_DAYS:
        expected, error = _model(days, subject).expect(features)
        # Weather beyond all that it has seen says nothing about waste.
        is_known = all(given <= max(each[at] for each in days) + 2 for at, given in enumerate(features))
        limit = expected + max(EXCESS_ERRORS * error, EXCESS_SHARE * expected, LEAST_KW)
        since = subject.spell("excess", is_known and load > limit, now - DAY)
        if since is None:
            yield from subject.well(Kind.WASTE)
        elif now - since > ACCEPT_AFTER_DAYS * DAY:
            yield from subject.well(Kind.WASTE, ending=Ending.ACCEPTED)
            subject.spell("excess", False, now)
            days.clear()
        else:
            if now - since >= EXCESS_DAYS * DAY:
                text = f": {subject.attribute} shows {24 * load:,.0f} kWh a day {subject.since(since, now)}, expected "
                text += f"about {24 * expected:,.0f} for such a day{' in this weather' if outdoor else ''}"
                text += ". Look for something left on, or a changed schedule"
                waste = Waste(round(24 * (load - expected), 1), "kWh")
                yield from subject.finding(Kind.WASTE, text, round(24 * load, 1), since=since, waste=waste)
            return
    days.append((*features, load))
    if len(days) >= METER_DAYS:
        del days[: METER_DAYS // 3]


def _model(days: list[tuple[float, ...]], subject: Subject) -> Regression:
    """It has learned just these days, so that a restart changes nothing."""
    model = subject.model
    if model is None or model.first != days[0] or model.count > len(days):
        model = subject.model = Regression(days, METER_SETTLED_DAYS)
    for day in days[model.count :]:
        model.learn(day)
    return model


def _is_load(meaning: Meaning) -> bool:
    return meaning.quantity in ("power", "energy", "running") and meaning.part in SWITCHED_PARTS


def _is_meter(meaning: Meaning) -> bool:
    is_used = meaning.role == "measured" and meaning.part not in ("solar", "generator", *SWITCHED_PARTS)
    return meaning.quantity in ("power", "energy") and is_used


def _is_water(meaning: Meaning) -> bool:
    """Water in a loop of plant is meant to flow."""
    return (
        meaning.quantity in ("water", "volume") and meaning.is_counter and meaning.part in (None, "domestic_hot_water")
    )


def _may_stand_by(meaning: Meaning) -> bool:
    return meaning.part in ("generator", "pump") and meaning.quantity in ("running", "power", "speed")


WATER = Check(_is_water, _water)
EMPTY_ROOM, EMPTY_ROOM_DAY = (
    Check(_is_load, _empty_room, ("occupancy",)),
    Check(_is_load, _empty_room_day, ("occupancy",)),
)
RUNNING_ON = Check(_may_stand_by, _running_on)
METER = Check(_is_meter, _meter)
