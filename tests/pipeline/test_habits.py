"""What belongs to a site's week is quiet, and stays so when its settings change."""

import pytest

from support.sensors import (
    HOURS,
    alerts,
    day_of,
    fed,
    fresh,
    hour_of,
    is_working,
    restarted,
    sensor,
    steady_alerts,
    told,
    wavy,
)
from support.traffic import MONDAY, merged, message, opened

DESK = "works/hq/2/desk"


def office(first_day, last_day, days_off=(5, 6), extra=lambda day: 0, topic=DESK):
    def body(day):
        is_open = int(day) % 7 not in days_off and 8 <= hour_of(day) < 17
        return {"ch1": wavy(30, 2, day) + 400 * is_open + extra(day), "motion": is_open and day * 36 % 1 < 0.5}

    return sensor(topic, last_day, lambda day: body(day) if day >= first_day else None, 1200)


@pytest.mark.parametrize("first_day", [0, 2, 4])
def test_a_first_weekend_and_a_first_monday_are_quiet(first_day):
    assert alerts(office(first_day, 10)) == []


@pytest.mark.parametrize("name", ["lux", "power_w"])
def test_lights_on_the_monday_after_a_start_at_the_weekend_are_quiet(name):
    def body(day):
        return {name: wavy(30, 2, day) + 400 * is_working(day)} if day > 5 else None

    assert alerts(sensor(DESK, 10, body)) == []


def test_the_weekend_setting_names_the_days_off():
    gulf = office(0, 20, days_off=(4, 5))
    assert alerts(gulf, weekend="fri,sat") == []
    pipeline = fresh(weekend="fri,sat")
    assert [pipeline.site.calendar.slot(MONDAY + day * 86_400) for day in (3, 4, 5, 6)] == [0, 24, 24, 0]


def flush(weeks, longer_in=None):
    """A legionella flush each Wednesday night, from the third week on."""
    return lambda day: (
        2500 * (14 < day < 7 * weeks and 2.1 < day % 7 < 2.1 + HOURS * (9 if day // 7 == longer_in else 1))
    )


def test_what_comes_back_each_week_goes_quiet_until_it_lasts_longer():
    revisions = steady_alerts(office(0, 46, extra=flush(7, longer_in=6)))
    weeks = {int(day_of(each.updated_at)) // 7 for each in revisions if each.status == "firing"}
    assert {2, 6} <= weeks <= {2, 3, 6}


@pytest.mark.parametrize("timezone", ["America/Chicago", "Asia/Kolkata", "Asia/Tokyo", "Europe/Paris"])
def test_a_corrected_time_zone_is_quiet_and_a_busy_night_is_still_found(timezone):
    learned = fresh()
    assert fed(learned, office(0, 15.5)).incidents == []
    corrected = restarted(learned, timezone=timezone)
    assert fed(corrected, office(15.5, 24)).incidents == []
    night = [message(MONDAY + 24 * 86_400 + 3600, DESK, {"motion": True})]
    assert told(fed(corrected, merged(office(24, 24.1), night)).incidents) == [("medium", "odd_hour")]


def test_a_device_that_is_moved_gets_its_new_peers():
    pipeline = fresh()
    fed(pipeline, merged(*(office(0, 1, topic=topic) for topic in (DESK, "works/hq/2/wall", "works/lab/7/wall"))))
    moved = restarted(pipeline, zones={"works/lab/7": [DESK]})
    assert opened(fed(moved, office(1, 1.05)).incidents) == []

    def groups(pipeline, device):
        series = pipeline.bank.series[pipeline.site.devices[device].series["ch1"]]
        return series["zone"], series["peer_group"]

    assert groups(pipeline, DESK) == groups(pipeline, "works/hq/2/wall") != groups(pipeline, "works/lab/7/wall")
    assert groups(moved, DESK) == groups(moved, "works/lab/7/wall") != groups(moved, "works/hq/2/wall")
