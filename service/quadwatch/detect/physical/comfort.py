"""Rooms and plant that are steadily not what they should be."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from quadwatch.detect.contract import Result
from quadwatch.detect.physical.checks import Check, Review
from quadwatch.detect.physical.periods import Period
from quadwatch.detect.physical.subject import Subject, in_unit
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning, Relation
from quadwatch.domain.times import DAY, HOUR
from quadwatch.methods.online import quantile
from quadwatch.settings.harm import ABOVE, BELOW

SHORT_BY, SHORT_EITHER_WAY_BY = 1.5, 3.0  # K; the second where a set point may be for heating or for cooling
SHORT_FOR, SHORT_HOURS = 3 * DAY, 24  # with this many hours short in that time
UNASKED_FOR = 5 * DAY  # a set point that is no longer asked for
WARMEST_HEATING, COLDEST_COOLING = 24.0, 21.5  # °C; beyond these a set point is the other side's set-back
LEAST_PEERS, UNLIKE_BY, UNLIKE_SPREADS, UNLIKE_FOR = 5, 4.0, 4.0, 3 * DAY  # rooms; K; their median distances
OFF_COMMAND_BY, OFF_COMMAND_FOR = 25.0, 4 * HOUR  # percentage points
_SET_POINTS: tuple[Relation, ...] = ("heating_set_point", "cooling_set_point", "set_point")
_SIDES = {"heating": BELOW, "cooling": ABOVE}  # by the set point's part


def is_room_air(meaning: Meaning) -> bool:
    return (meaning.quantity, meaning.context, meaning.role) == ("temperature", "room", "measured")


def _set_point(subject: Subject, hour: Period, review: Review) -> Iterator[Result]:
    kelvin = subject.own(1.0, "°C", is_difference=True)
    found = filter(None, (review.partner(subject, relation) for relation in _SET_POINTS))
    partners = {(partner.device.name, partner.attribute): (partner, period) for partner, period in found}
    for partner, period in partners.values():
        celsius = in_unit(period.last, partner.meaning.unit or subject.meaning.unit, "°C")
        if celsius is None or kelvin is None:
            continue
        named = _SIDES.get(partner.meaning.part or "")
        margin = SHORT_BY if named else SHORT_EITHER_WAY_BY
        for side, is_possible in ((BELOW, celsius <= WARMEST_HEATING), (ABOVE, celsius >= COLDEST_COOLING)):
            if side == named or (is_possible and not named):
                yield from _follow_side(
                    subject, hour, side, subject.own(celsius, "°C") or 0.0, margin * kelvin, review.now
                )


def _follow_side(
    subject: Subject, hour: Period, side: int, wanted: float, margin: float, now: float
) -> Iterator[Result]:
    """Reaching a set-back mends nothing: the room must reach the set point that it fell short of."""
    notes, name = subject.notes, f"short {side}"
    ((since, last, hours, missed),) = notes.days.get(name) or [(now, now, 0.0, wanted)]
    if side * ((hour.low if side == ABOVE else hour.high) - wanted) > margin:
        notes.days[name] = [(since, now, hours + 1, wanted)]
    elif name in notes.days and (side * (wanted - missed) < margin / 2 or now - last > UNASKED_FOR):
        del notes.days[name]
        yield from subject.well(Kind.SET_POINT_MISSED, hour.last)
        return
    else:
        return
    if now - since >= SHORT_FOR and hours >= SHORT_HOURS:
        text = f" does not reach its set point: {subject.attribute} is {subject.say(hour.last)}, and has stayed "
        text += f"{'above' if side == ABOVE else 'below'} {subject.say(wanted)} {subject.since(since, now)}"
        text += f". Check the valve, and whether {'cooling' if side == ABOVE else 'heat'} is supplied"
        band = (None, wanted) if side == ABOVE else (wanted, None)
        yield from subject.finding(Kind.SET_POINT_MISSED, text, hour.last, band, since=since, hold=SHORT_FOR)


def _position(subject: Subject, hour: Period, review: Review) -> Iterator[Result]:
    partner, command = review.partner(subject, "command") or (subject, hour)
    whole = 100.0 if "%" in (subject.meaning.unit, partner.meaning.unit) else 1.0
    apart = max(min(command.low, command.last) - hour.high, hour.low - max(command.high, command.last))
    is_off = 100 * apart / whole > OFF_COMMAND_BY and subject.meaning.unit == partner.meaning.unit
    if not is_off and (hour.low < hour.high or hour.rise):  # standing where it is asked to be shows nothing
        yield from subject.well(Kind.COMMAND_IGNORED, hour.last)
    if (since := subject.spell("off command", is_off, review.now)) and review.now - since >= OFF_COMMAND_FOR:
        text = f": {subject.attribute} is {subject.say(hour.last)} while {partner.attribute} asks for "
        text += f"{partner.say(command.last)}, {subject.since(since, review.now)}. Check the actuator"
        yield from subject.finding(Kind.COMMAND_IGNORED, text, hour.last, since=since)


def compare_rooms(days: Iterable[tuple[Subject, Period]], now: float) -> Iterator[Result]:
    """Each room's day against its building's."""
    buildings = defaultdict(list)
    for subject, day in days:
        place = subject.site.inventory.place(subject.device.name, subject.device.zone)
        if place.building and (celsius := in_unit(day.mean, subject.meaning.unit, "°C")) is not None:
            buildings[place.building].append((subject, celsius))
    for rooms in buildings.values():
        if len({subject.device.zone for subject, _ in rooms}) < LEAST_PEERS:
            continue
        usual = quantile([celsius for _, celsius in rooms], 0.5)
        limit = max(UNLIKE_BY, UNLIKE_SPREADS * quantile([abs(celsius - usual) for _, celsius in rooms], 0.5))
        for subject, celsius in rooms:
            own, others = (round(subject.own(each, "°C") or 0.0, 1) for each in (celsius, usual))
            if abs(celsius - usual) < limit / 2:
                yield from subject.well(Kind.UNLIKE_PEERS, own)
            since = subject.spell("unlike", abs(celsius - usual) > limit, now - DAY)
            if since and now - since >= UNLIKE_FOR:
                text = f" is {'warmer' if celsius > usual else 'colder'} than the building's other rooms: "
                text += f"{subject.attribute} averages {subject.say(own)} against their {subject.say(others)}, "
                text += f"{subject.since(since, now)}. Check its valve, and where the sensor hangs"
                yield from subject.finding(Kind.UNLIKE_PEERS, text, own, (others, others), since=since)


SET_POINT = Check(is_room_air, _set_point, _SET_POINTS)
POSITION = Check(lambda meaning: meaning.quantity == "position" and meaning.role != "command", _position, ("command",))
