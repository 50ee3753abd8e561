import numpy as np
import pytest

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.records import OUTCOME
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning
from quadwatch.incidents.consequence import Departure, risk_of
from quadwatch.risk.departures import is_collapse

CLEAR = Departure(Kind.SPIKE, -1.0, 1.0, 600.0, 0.0, *[False] * 8)


@pytest.mark.parametrize("excuse", ["is_habit", "is_single", "is_shared"])
def test_only_a_series_of_unknown_meaning_is_excused(excuse):
    excused = CLEAR._replace(**{excuse: True})
    assert [risk_of(Meaning(), each) for each in (CLEAR, excused)] == ["medium", "low"]
    assert risk_of(Meaning("temperature", "°C", "room"), excused._replace(size=5.0, lasted=7200.0)) == "medium"
    assert risk_of(Meaning(), excused._replace(is_wanted=True)) == "medium"


def test_strain_pages_only_where_no_table_of_harm_applies():
    strained = CLEAR._replace(size=5.0, lasted=7200.0, strain=2.5)
    assert risk_of(Meaning(), strained) == "high"
    assert risk_of(Meaning("temperature", "°C", "room"), strained) == "medium"


@pytest.mark.parametrize(
    ("follows_people", "observed", "expected"), [(1, 0.5, True), (1, 20, False), (0, 0.5, False), (1, -3, False)]
)
def test_a_collapse_is_next_to_no_use_where_there_is_always_some(follows_people, observed, expected):
    features, outcome = np.zeros(feature.FOLLOWS_PEOPLE + 1), np.zeros(1, OUTCOME)[0]
    features[feature.FOLLOWS_PEOPLE], outcome["observed"], outcome["low"] = follows_people, observed, 40
    assert is_collapse(features, outcome) is expected
