"""The quick ways through the pipeline give what the long ones would."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadwatch.detect.numeric.records import BROKEN
from quadwatch.detect.traffic.rhythm import _whole_hours
from quadwatch.domain.times import DAY, HOUR
from quadwatch.pipeline import pipeline
from quadwatch.risk.training.faults import _quantile
from support.traffic import MONDAY, climate, merged, message, opened, run_online

ROOMS = [f"campus/sde4/{number}/climate" for number in range(6)]


def test_routine_messages_may_pass_some_detectors_by(monkeypatch):
    def traffic():
        late = MONDAY + 8 * DAY
        odd = [
            message(late + 1, ROOMS[0], {"temperature": 21, "added": 3}),
            message(late + 2, f"{ROOMS[1]}/set", {"temperature": 30}),
            message(late + 3, "campus/sde4/9/new", {"temperature": 21}),
        ]
        return merged(*(climate(room, 8.2, 1800) for room in ROOMS[:2]), odd)

    quick = run_online(traffic())
    monkeypatch.setattr(pipeline, "is_routine", lambda *_: False)
    slow = run_online(traffic())
    assert {"new_command", "new_device"} <= {each.kind for incident in quick.incidents for each in incident.conditions}
    assert (quick.incidents, quick.events) == (slow.incidents, slow.events)


def test_an_error_code_is_kept_as_broken():
    def glitch(time, body):
        return body | {"temperature": -127} if time == MONDAY + 3 * DAY else body

    history = np.concatenate(run_online(climate(ROOMS[0], 3.1, change=glitch)).history)
    assert history["slot"][history["value"] == -127].tolist() == [BROKEN]


def test_an_outage_of_a_building_is_in_that_building():
    others = [climate(f"campus/alder/{number}/climate", 3.2) for number in range(3)]
    (outage,) = opened(run_online(merged(*(climate(room, 3) for room in ROOMS), *others)).incidents)
    assert [(each.kind, each.zone, each.building) for each in outage.conditions] == [("outage", "campus/sde4", "sde4")]
    assert outage.summary.startswith("sde4: 6 devices stopped together at Wed 23:50")


def test_the_words_of_a_gap_stay_true_however_long_it_lasts():
    rooms = [climate(room, 3, start=MONDAY + 100 * number) for number, room in enumerate(ROOMS)]
    incidents = run_online([*merged(*rooms), *climate(ROOMS[0], 0.1, start=MONDAY + 70 * DAY)]).incidents
    first = next(each for each in incidents if each.kind == "ingest_gap")
    (summary,) = {each.summary for each in incidents if each.id == first.id}
    assert "no message at all since 7 Jan 23:58" in summary


@given(st.floats(0, 3 * DAY), st.floats(MONDAY, MONDAY + 2 * DAY))
def test_whole_hours_are_those_within_the_gap(gap, end):
    hours = range(int((end - gap) // HOUR) + 1, int(end // HOUR))
    assert _whole_hours(gap, end) == sum({1 << hour % 24 for hour in hours})


@given(st.lists(st.floats(-1e6, 1e6), min_size=1), st.floats(0, 1))
def test_the_quick_quantile_is_numpys(values, share):
    assert _quantile(np.sort(values), share) == pytest.approx(np.quantile(values, share), abs=1e-6)
