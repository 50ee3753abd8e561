import numpy as np
import pytest

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.records import MATURE, OUTCOME
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.risk.anomalies import Anomalies, Anomaly
from quadwatch.risk.deviations import Call, Deviation, is_collapse
from quadwatch.risk.quieting import quieted_by

ROOM = Meaning("temperature", "°C", "room")
BEYOND = feature.column(feature.VALUE, feature.RECORD)


def case(meaning, changes=(), lasted=600.0, integrated_excess=0.0, gap=60.0, is_wanted=False):
    features, outcome = np.zeros(feature.FOLLOWS_PEOPLE + 8), np.zeros(1, OUTCOME)[0]
    for column, value in ({BEYOND: 0.2, feature.MATTERS: 5.0} | dict(changes)).items():
        features[column] = value
    outcome["stage"], outcome["siblings"], outcome["gap"] = MATURE, 2, gap
    anomaly = Anomaly(0.0, 0.0, 1.0, 5.0, lasted, integrated_excess=integrated_excess)
    return Deviation(Call(Kind.SPIKE, 0.9, "", False, is_wanted), meaning, features, outcome, 0, anomaly, Anomalies())


@pytest.mark.parametrize(
    ("step", "excuse"),
    [
        ("habit", {"changes": {feature.STRAYS: 1.0}}),
        ("single", {"gap": 1800.0, "lasted": 0.0}),
        ("shared", {"changes": {feature.NEIGHBOURS: 0.1}}),
    ],
)
def test_only_a_series_of_unknown_meaning_is_excused(step, excuse):
    assert quieted_by(case(Meaning())) is None
    assert quieted_by(case(Meaning(), **excuse))[0] == step
    assert quieted_by(case(ROOM, **excuse)) is None
    assert quieted_by(case(Meaning(), **excuse, is_wanted=True)) is None


def test_a_valve_of_no_known_name_must_stay_out_for_long():
    still = {feature.STILL_SHARE: 0.95}
    assert quieted_by(case(Meaning(), still, lasted=3 * 3600.0))[0] == "switched"
    assert quieted_by(case(Meaning(), still, lasted=13 * 3600.0)) is None


def test_a_series_that_strays_pages_once_it_is_gross():
    gross = {feature.STRAYS: 1.0, BEYOND: 1.5}
    assert [case(Meaning(), gross, integrated_excess=each).is_page for each in (3.0, 9.0)] == [False, True]


@pytest.mark.parametrize(("lasted", "step"), [(600.0, "brief"), (2400.0, None)])
def test_one_jolt_is_no_noise(lasted, step):
    jolt = case(ROOM, {BEYOND: -0.5}, lasted)
    jolt.call = jolt.call._replace(kind=Kind.NOISE)
    assert (quieted_by(jolt) or [None])[0] == step


def test_a_long_excess_pages_only_where_no_rule_applies():
    assert case(Meaning(), lasted=7200.0, integrated_excess=2.5).is_page
    assert not case(ROOM, lasted=7200.0, integrated_excess=2.5).is_page


@pytest.mark.parametrize(
    ("follows_people", "observed", "expected"), [(1, 0.5, True), (1, 20, False), (0, 0.5, False), (1, -3, False)]
)
def test_a_collapse_is_next_to_no_use_where_there_is_always_some(follows_people, observed, expected):
    features, outcome = np.zeros(feature.FOLLOWS_PEOPLE + 1), np.zeros(1, OUTCOME)[0]
    features[feature.FOLLOWS_PEOPLE], outcome["observed"], outcome["low"] = follows_people, observed, 40
    assert is_collapse(features, outcome) is expected
