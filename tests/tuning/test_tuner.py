import pytest

from quadwatch.detect.tuning import Tuning
from quadwatch.domain.adjustments import Adjustment
from quadwatch.domain.commands import Adjust
from quadwatch.domain.events import Tick
from quadwatch.domain.times import DAY, HOUR
from quadwatch.settings import Settings
from support.traffic import MONDAY, climate, merged, message, opened, run_online, times

BOX, STOPS = "campus/alder/101/box", MONDAY + 3 * DAY


def going_silent(*more):
    box = [message(time, BOX, {"level": 1, "other": 1}) for time in times(3)]
    neighbour = [message(time, "campus/birch/2/box", {"level": 1}) for time in times(3.2)]
    return merged(box, neighbour, more)


@pytest.mark.parametrize(
    ("rule", "risks"),
    [
        ({"device": "*/elsewhere/*", "alerts": "never"}, ["medium"]),
        ({"device": "*/ALDER/*", "alerts": "never"}, []),
        ({"attribute": "level", "alerts": "never"}, ["medium"]),
        ({"device": BOX, "alerts": "critical"}, ["high"]),
        ({"attribute": "other", "alerts": "Critical"}, ["high"]),
    ],
)
def test_tuning_decides_what_a_silent_device_is(rule, risks):
    assert [each.risk for each in opened(run_online(going_silent(), tuning=[rule]).incidents)] == risks


@pytest.mark.parametrize("alerts", ["never", "critical"])
def test_a_hard_limit_keeps_its_own_risk(alerts):
    limits = [{"attribute": "level", "max": 5, "risk": "medium"}]
    output = run_online(
        [message(MONDAY, BOX, {"level": 9})], hard_limits=limits, tuning=[{"device": "*", "alerts": alerts}]
    )
    assert [each.risk for each in output.incidents] == ["medium"]


def test_muting_ends_what_is_open():
    mute = Adjust(STOPS + 4 * HOUR, "ada", Adjustment(id="1", device=BOX, alerts="never"))
    _, resolved = run_online(going_silent(mute, Tick(STOPS + 5 * HOUR))).incidents
    assert (resolved.resolution, resolved.ends_at) == ("the settings no longer watch for it", mute.time)


def test_the_first_table_wins_each_field_and_the_newest_adjustment_stands_above_all():
    rules = [{"attribute": "co2", "alerts": "normal"}, {"device": "lab/*", "alerts": "never", "sensitivity": "low"}]
    tuning = Tuning(Settings(tuning=rules, sensitivity="high"))
    assert (tuning.alerts_of("lab/1", "co2"), tuning.sensitivity_of("lab/1", "co2")) == ("normal", "low")
    assert (tuning.alerts_of("lab/1", "t"), tuning.sensitivity_of("hall/1", "t")) == ("never", "high")
    older = Adjustment(id="1", device="lab/1", sensitivity="high")
    tuning.adjust([older, Adjustment(id="2", device="lab/1", attribute="t", sensitivity="normal")])
    assert (tuning.sensitivity_of("lab/1", "co2"), tuning.sensitivity_of("lab/1", "t")) == ("high", "normal")
    assert tuning.has_sensitivities
    assert not Tuning(Settings(sensitivity="low")).has_sensitivities


def test_a_series_own_sensitivity_works_as_the_sites_would():
    def warmer(time, body):
        return {"level": body["temperature"] + max(0, time - MONDAY - 9 * DAY) / (4 * HOUR)}

    traffic = climate(BOX, 10, change=warmer)

    def risks(**settings):
        return [row.risk for entry in run_online(traffic, **settings).events for row in entry.rows]

    usual, calm = risks(), risks(sensitivity="low")
    assert calm != usual
    assert risks(tuning=[{"attribute": "level", "sensitivity": "low"}]) == calm
    assert risks(tuning=[{"attribute": "other", "sensitivity": "low"}]) == usual
