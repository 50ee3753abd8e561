"""What keeps a reading that statistics call a fault from becoming an incident: one ordered list of named steps.

The first step that gives a reason decides, and the reason is stored. Harm in physical units is the rules' business, so
only a series that no rule covers pages for being unusual. `scripts/benchmark pages DATA` measures each step.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.rules import OUTSIDE
from quadwatch.domain.kinds import Kind
from quadwatch.domain.quantities import about
from quadwatch.domain.times import DAY, HOUR, MINUTE, duration
from quadwatch.risk.deviations import FAR, STEPPED, STRAYING, Deviation

# Sizes are in the series' usual daily ranges.
CYCLING, CYCLE_LASTS = ("plant", "cold_storage"), 2 * HOUR  # plant starts and stops, and freezers defrost
CONTROLLER_POINTS = 6  # a device with so many unknown ones probably runs plant
MISFIT_LASTS, SWITCHED_LASTS = 6 * HOUR, 12 * HOUR
HUNTING_KNOWN = 14 * HOUR  # by then the rules have named a valve that hunts, if that is what shakes it
NOISE_LASTS = 30 * MINUTE  # one jolt within its record, as after a gap, looks like noise for a while
STALL_LASTS = 1.5 * HOUR
WILD = 20.0  # past its record: a counter that leaps so far has been set, not used
WEATHER_FAR = 1.5  # past its record, from which an outdoor reading is the sensor's fault
SHARED_ZONE, SHARED_LASTS = 0.04, HOUR
UNKNOWN_RESTS, RESTS_RECORD = DAY, 7.0  # it may stand still for this long, unless that is so many rests past its record
SLOW_GAP, SINGLE_BEYOND = 25 * MINUTE, 0.8  # such a series has seen few readings, so it breaks its records easily
HABIT_BEYOND = 0.3
CALM_ZONE, CALM_PEERS, PLAINLY_OUT = 0.003, 0.05, 0.5


class Step(NamedTuple):
    name: str
    reason: Callable[[Deviation], str | None]
    quiets_pages: bool = False


def idle(case: Deviation) -> str | None:
    is_idle = case.oversight.is_plant and case.features[feature.IS_IDLE]
    return "its equipment is off, or has only just started" if is_idle else None


def controller(case: Deviation) -> str | None:
    is_output = case.meaning.role != "measured" or case.meaning.quantity in ("position", "speed")
    return (
        "it is a controller's doing, and the rules judge its effect" if case.oversight.is_plant and is_output else None
    )


def ruled(case: Deviation) -> str | None:
    is_sensor_fault = case.kind is Kind.STUCK or (case.kind is Kind.NOISE and case.lasted >= HUNTING_KNOWN)
    is_ruled = case.oversight.is_ruled and case.meaning.context != "room" and not is_sensor_fault
    return "the rules hold it against the other points of its equipment" if is_ruled else None


def explained(case: Deviation) -> str | None:
    """Two probes in one failing freezer explain each other, so a page needs inputs that do nothing new."""
    if case.kind in (Kind.STUCK, Kind.NOISE):  # a prediction of its level says nothing of those
        return None
    if case.outcome["tolerance"] and case.outcome["has_due_input"] and case.anomaly.unexplained == 1:
        return "the points that predict it are about to be sent again"
    is_circular = case.is_page and case.outcome["has_new_input"]
    return "the points that predict it explain it" if case.is_explained and not is_circular else None


def at_rest(case: Deviation) -> str | None:
    rests = about(case.meaning.quantity).rests_hours * HOUR
    rests = UNKNOWN_RESTS if case.is_unknown and case.rests_past_record < RESTS_RECORD else rests
    return f"it may stand still for {duration(rests)}" if case.kind is Kind.STUCK and case.still_for < rests else None


def brief(case: Deviation) -> str | None:
    is_jolt = case.kind is Kind.NOISE and case.meaning.quantity is not None and case.beyond < 0
    lasts = max(about(case.meaning.quantity).lasts_hours * HOUR, NOISE_LASTS * is_jolt)
    return _shorter(case, lasts, "people and controllers move it in bursts")


def stall(case: Deviation) -> str | None:
    is_stall = case.outcome["is_rate"] and not case.outcome["observed"]
    return _shorter(case, STALL_LASTS, "a counter that stands still may yet catch up") if is_stall else None


def cycling(case: Deviation) -> str | None:
    may_be_plant = case.is_unknown and case.outcome["siblings"] >= CONTROLLER_POINTS
    return (
        _shorter(case, CYCLE_LASTS, "plant starts and stops")
        if case.meaning.context in CYCLING or may_be_plant
        else None
    )


def switched(case: Deviation) -> str | None:
    is_switched = case.is_unknown and case.has_siblings and case.features[feature.STILL_SHARE] >= STEPPED
    return _shorter(case, SWITCHED_LASTS, "it moves as a valve or a set point does") if is_switched else None


def settling(case: Deviation) -> str | None:
    is_slow = case.is_only_a_misfit and case.kind is not Kind.NOISE
    return _shorter(case, MISFIT_LASTS, "it may be slow to follow its inputs") if is_slow else None


def shared(case: Deviation) -> str | None:
    is_shared = case.has_siblings and case.features[feature.NEIGHBOURS] >= SHARED_ZONE and case.beyond < FAR
    return _shorter(case, SHARED_LASTS, "its whole zone moved with it") if case.is_unknown and is_shared else None


def first_use(case: Deviation) -> str | None:
    quantity = about(case.meaning.quantity)
    is_first = case.is_young and "by_people" in quantity.traits and quantity.lasts_hours
    return "it may not have seen a working day yet" if is_first and _may_pass(case) else None


def single(case: Deviation) -> str | None:
    is_single = case.outcome["gap"] >= SLOW_GAP and not case.lasted and case.beyond < SINGLE_BEYOND
    return "it is one reading of a slow series" if case.is_unknown and case.has_moved and is_single else None


def habit(case: Deviation) -> str | None:
    is_habit = case.has_siblings and case.features[feature.STRAYS] >= STRAYING and case.beyond < HABIT_BEYOND
    return "it has often strayed about as far" if case.is_unknown and case.has_moved and is_habit else None


def doubtful(case: Deviation) -> str | None:
    if not (case.has_moved and case.call.is_doubtful) or (case.is_unknown and _stands_out(case)):
        return None
    return "it has broken its record, but the model hardly thinks it a fault"


def too_small(case: Deviation) -> str | None:
    is_small = case.has_moved and case.kind is not Kind.NOISE and 0 <= case.features[feature.MATTERS] < 1
    return "the change is too small to matter" if is_small else None


def weather(case: Deviation) -> str | None:
    is_weather = case.meaning.context == "outdoor" and case.beyond < WEATHER_FAR
    return "the weather may do that" if is_weather and case.has_moved and case.kind is not Kind.NOISE else None


def weekly(case: Deviation) -> str | None:
    return "it has come at this time in earlier weeks" if case.past.is_weekly(case.index, case.anomaly) else None


def repair(case: Deviation) -> str | None:
    is_back = case.kind not in (Kind.STUCK, Kind.NOISE) and case.past.is_repair(case.index, case.anomaly)
    return "it is back where it was before an accepted change" if is_back else None


STEPS = [
    *(Step(each.__name__, each, quiets_pages=True) for each in (idle, controller, ruled, explained)),
    *(
        Step(each.__name__, each)
        for each in (
            at_rest,
            brief,
            stall,
            cycling,
            switched,
            settling,
            shared,
            first_use,
            single,
            habit,
            doubtful,
            too_small,
            weather,
        )
    ),
    *(Step(each.__name__, each, quiets_pages=True) for each in (weekly, repair)),
]


def reasons(case: Deviation) -> Iterator[tuple[str, str]]:
    """Of each step that holds the case back: its name, and its reason."""
    is_page = case.is_page
    for step in STEPS:
        if (step.quiets_pages or not is_page) and (reason := step.reason(case)):
            yield step.name, reason


def quieted_by(case: Deviation) -> tuple[str, str] | None:
    return next(reasons(case), None)


def _may_pass(case: Deviation) -> bool:
    return case.has_moved and not (case.meaning.is_counter and case.beyond >= WILD)


def _shorter(case: Deviation, lasts: float, why: str) -> str | None:
    return f"{why}, so it must last {duration(lasts)}" if case.lasted < lasts and _may_pass(case) else None


def _stands_out(case: Deviation) -> bool:
    """It is outside its band, while its zone and its peers are calm."""
    excess = case.features[feature.HOUR_EXCESS]
    is_calm = case.features[feature.NEIGHBOURS] < CALM_ZONE and case.features[feature.PEERS] < CALM_PEERS
    is_calm = is_calm or (not case.has_siblings and excess >= PLAINLY_OUT)
    return bool(is_calm and (case.kind is Kind.NOISE or excess > OUTSIDE))
