"""Queued, repeated and back-dated messages are not taken as just measured."""

import pytest

from quadwatch.domain.events import Link, Start
from quadwatch.domain.times import DAY, HOUR, MINUTE
from support.sensors import alerts, sensor, told, totalled, wavy
from support.traffic import MONDAY, message

METER = "works/shed/1/meter"
MISHAP = MONDAY + 3.45 * DAY
meters = pytest.mark.parametrize(("name", "every"), [("energy_kwh", 120), ("gas_m3", 900), ("pulses", 300)])


def meter(name, every, shown=lambda time, total: total, clock=None):
    total = totalled(lambda day: wavy(400, 90, day), start=81_000)

    def body(day):
        time = round(MONDAY + day * DAY)
        return {name: shown(time, total(day))} | ({"ts": clock(time)} if clock else {})

    return sensor(METER, 3.8, body, every)


def held_back(messages, start, end):
    """They arrive together at the end."""
    for each in messages:
        if start < each.received < end:
            each.received = end + 1 + (each.received - start) / DAY
    return messages


@meters
def test_these_meters_are_judged(name, every):
    assert told(alerts(meter(name, every, lambda time, total: total + 0.1 * max(time - MISHAP, 0))))


@meters
@pytest.mark.parametrize("gaps", [1.2, 3.5, 20])
def test_a_restarts_queue_is_no_burst_of_use(name, every, gaps):
    back = MISHAP + gaps * every
    restart = [Start(back - 1), Link(back, up=True)]
    assert alerts(restart, held_back(meter(name, every), MISHAP, back)) == []


@pytest.mark.sampled(6)
@meters
@pytest.mark.parametrize("clock", [None, int], ids=["no clock", "clock"])
@pytest.mark.parametrize("later", [0, 0.05, 40])
def test_a_duplicate_is_quiet(name, every, clock, later):
    traffic = meter(name, every, clock=clock)
    first = next(each for each in traffic if each.received > MISHAP)
    assert alerts(traffic, [message(first.received + later, METER, first.payload.decode())]) == []


@pytest.mark.sampled(6)
@meters
@pytest.mark.parametrize(("hours", "lag"), [(-1, 0), (-1, 2), (-0.3, 2), (-0.13, 0), (-30, 2), (1, 2)])
def test_a_clock_that_is_set_is_quiet(name, every, hours, lag):
    assert alerts(meter(name, every, clock=lambda time: time - lag + hours * HOUR * (time > MISHAP))) == []


@meters
@pytest.mark.parametrize("readings", [1, 4])
def test_a_counter_that_reads_zero_and_returns_is_quiet(name, every, readings):
    assert alerts(meter(name, every, lambda time, total: total * (not 0 <= time - MISHAP < readings * every))) == []


@meters
def test_a_meter_that_catches_up_is_quiet(name, every):
    last = []

    def shown(time, total):
        last[:] = last if 0 <= time - MISHAP < 50 * MINUTE else [total]
        return last[0]

    assert alerts(meter(name, every, shown)) == []


@pytest.mark.parametrize("is_stamped", [True, False])
def test_a_loggers_late_backlog_is_no_flood_if_it_gives_its_times(is_stamped):
    def body(day):
        return {"level": wavy(5, 1, day)} | ({"time": round(MONDAY + day * DAY)} if is_stamped else {})

    revisions = alerts(held_back(sensor(METER, 3.8, body, 120), MISHAP - 5 * HOUR, MISHAP))
    kinds = {condition.kind for each in revisions for condition in each.conditions}
    assert kinds - {"silent"} == (set() if is_stamped else {"flood"})


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_a_backlog_that_is_sent_after_the_live_readings_is_quiet(order):
    traffic = meter("energy_kwh", 120, clock=int)
    late = [each for each in traffic if MISHAP - 5 * HOUR < each.received < MISHAP - 10 * MINUTE]
    for number, each in enumerate(late[::order]):
        each.received = MISHAP + number / 100
    assert {condition.kind for each in alerts(traffic) for condition in each.conditions} <= {"silent"}


def test_old_times_do_not_excuse_a_flood():
    flood = [message(MISHAP + n / 10, METER, {"pulses": 1, "ts": MISHAP - HOUR * (n % 50)}) for n in range(900)]
    assert "flood" in {each.kind for each in alerts(meter("pulses", 300, clock=int), flood)}
