"""Water and energy that are used for nothing."""

import math

import pytest

from support.sensors import (
    alerts,
    day_of,
    fahrenheit,
    hour_of,
    is_working,
    of_kind,
    on_change,
    pages,
    sensor,
    steady_alerts,
    told,
    totalled,
    wavy,
)


def water(attribute, litres_per_unit, leak, every=900, days=9):
    """People draw 100 L an hour by day. The leak is 30 L an hour."""
    total = totalled(
        lambda day: 24 * (100 * (7 < hour_of(day) < 21) + 30 * (leak[0] < day < leak[1])) / litres_per_unit
    )
    return sensor("estate/gym/cellar/meter", days, lambda day: {attribute: total(day)}, every)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("sent", [list, on_change])
@pytest.mark.parametrize(("attribute", "litres"), [("water_m3", 1000), ("water_total_l", 1), ("WaterGallons", 3.785)])
def test_water_that_never_stops_is_a_task_that_gives_the_litres(attribute, litres, sent):
    revisions = of_kind("waste", steady_alerts(sent(water(attribute, litres, (4, 7)))))
    assert len(told(revisions)) == 1 and not pages(revisions) and 4 < day_of(revisions[0].updated_at) < 5.5
    (waste,) = [each.waste for each in revisions[-1].conditions if each.waste]
    assert (waste.per_day, waste.unit) == (pytest.approx(720, rel=0.3), "L")
    assert revisions[-1].status == "resolved" and 7 <= day_of(revisions[-1].ends_at) < 8.5


@pytest.mark.parametrize(("sent", "hours"), [(list, 0.25), (on_change, 0.25), (list, 1), (list, 12), (list, 24)])
def test_water_that_stops_at_night_is_quiet_however_seldom_the_meter_speaks(sent, hours):
    assert of_kind("waste", alerts(sent(water("water_m3", 1000, (0, 0), int(hours * 3600), days=16)))) == []


def test_a_dripping_tap_hides_no_burst_pipe():
    total = totalled(lambda day: 24 * (30 + 100 * (7 < hour_of(day) < 21) + 4000 * (day > 8.1)))
    revisions = alerts(sensor("estate/gym/cellar/meter", 8.5, lambda day: {"water_liters": total(day)}, 900))
    assert (
        revisions[0].kind == "waste" and day_of(revisions[-1].updated_at) > 8.1 and "rises by" in revisions[-1].summary
    )


def classroom(attribute, on, off, is_lit, sent=list):
    lamp = sensor("estate/school/12/lights", 11, lambda day: {attribute: on if is_lit(day) else off})
    people = sensor("estate/school/12/pir", 11, lambda day: {"occupancy": is_working(day)})
    return sent(lamp), sent(people)


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    ("attribute", "on", "off", "sent"),
    [("power_w", 600, 1, list), ("state", "ON", "OFF", list), ("state", "ON", "OFF", on_change)],
)
def test_lights_that_burn_in_an_empty_room_are_a_task(attribute, on, off, sent):
    traffic = classroom(attribute, on, off, lambda day: is_working(day) or 1 < day < 8, sent)
    revisions = of_kind("waste", steady_alerts(*traffic))
    assert len(told(revisions)) == 1 and not pages(revisions) and day_of(revisions[0].updated_at) < 6
    if attribute == "power_w":
        (waste,) = [each.waste for each in revisions[-1].conditions if each.waste]
        assert waste.unit == "kWh" and 7 < waste.per_day < 15


@pytest.mark.parametrize("sent", [list, on_change])
@pytest.mark.parametrize("is_lit", [lambda day: is_working(day, 7, 19), lambda day: is_working(day) or 2 < day < 3.4])
def test_lights_that_outlast_the_day_a_little_or_once_are_no_waste(is_lit, sent):
    assert of_kind("waste", alerts(*classroom("power_w", 600, 1, is_lit, sent))) == []


def outdoors(day):
    """Spells of mild and cold weather, and a long cold one from day 36 on."""
    return (2 if day > 36 else 7 + 6 * math.sin(day / 1.7)) + wavy(0, 2, day)


def heated(counter, extra_kw=0, written=float, is_heard=lambda _: True):
    def load(day):
        return 20 + 15 * is_working(day) + 6 * max(15 - outdoors(day), 0) + extra_kw * (37 < day < 44)

    total = totalled(lambda day: 24 * load(day), start=2e6)
    body = (lambda day: {"energy_kwh": total(day)}) if counter else lambda day: {"power_kw": round(load(day), 1)}
    name = "outdoor_temp_f" if written is fahrenheit else "outdoor_temp_c"
    weather = sensor("estate/hall/roof/mast", 52, lambda d: {name: written(outdoors(d))} if is_heard(d) else None, 3600)
    return sensor("estate/hall/cellar/main", 52, body, 3600), weather


@pytest.mark.slow
@pytest.mark.parametrize(("counter", "written"), [(True, float), (False, fahrenheit)])
def test_a_meter_is_judged_against_the_weather(counter, written):
    assert of_kind("waste", alerts(*heated(counter, 0, written))) == []
    revisions = of_kind("waste", steady_alerts(*heated(counter, 90, written)))
    (waste,) = [each.waste for each in revisions[-1].conditions if each.waste]
    assert (waste.per_day, waste.unit) == (pytest.approx(24 * 90, rel=0.2), "kWh")
    assert len(told(revisions)) == 1 and not pages(revisions) and revisions[-1].status == "resolved"


def test_a_dead_weather_station_does_not_make_heating_waste():
    assert of_kind("waste", alerts(*heated(True, is_heard=lambda day: day < 36))) == []


def test_an_excess_on_workdays_is_one_incident_through_the_weekends():
    def meter(day):
        return {"power_kw": wavy(20 + 30 * (day > 28 and day % 7 < 5), 0.5, day)}

    assert told(of_kind("waste", alerts(sensor("estate/hall/cellar/main", 47, meter, 3600)))) == [("medium", "waste")]
