import doctest
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pyarrow
import pytest

import quadwatch
from quadwatch.domain.times import DAY
from support.engines import learn
from support.freezers import LIMIT, campus
from support.traffic import MONDAY

MESSAGES = [(each.received, each.topic, each.payload) for each in campus()]


@pytest.fixture
def monitor():
    with quadwatch.Monitor(timezone="Europe/Stockholm", hard_limits=[LIMIT]) as opened:
        yield opened


def test_the_example_in_the_docstring_runs():
    assert doctest.testmod(quadwatch) == (0, 3)


def test_importing_the_package_loads_nothing_until_it_is_used():
    code = "import quadwatch, sys; assert 'Monitor' in dir(quadwatch); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_fed_in_pieces_and_across_a_restart_it_gives_the_alerts_of_a_replay(tmp_path):
    results = []
    for pieces in ([MESSAGES[:55], MESSAGES[55:56], MESSAGES[56:300]], [MESSAGES[300:]]):
        with quadwatch.Monitor(data_dir=tmp_path / "kept", timezone="UTC", hard_limits=[LIMIT]) as monitor:
            results += map(monitor.feed, pieces)
    expected = [incident.alert() for incident in learn(tmp_path / "replayed", campus(), hard_limits=[LIMIT])]
    assert [alert for result in results for alert in result.alerts] == expected != []
    assert sum(len(result.rows) for result in results) == len(MESSAGES)
    with pytest.raises(ValueError, match="closed"):
        monitor.feed([])


def test_results_have_the_fields_that_their_types_declare(monitor):
    result = monitor.feed([(MONDAY, "a/b", {"x": 90})])
    (alert,) = result.incidents
    for value, kind in (
        (result.rows[0], quadwatch.Row),
        (alert, quadwatch.Alert),
        (alert["evidence"][0], quadwatch.Evidence),
    ):
        assert set(value) == kind.__required_keys__
    assert monitor.open_incidents() == [alert]
    monitor.feed([(MONDAY + 60, "a/b", {"x": 1})])
    assert monitor.advance(MONDAY + DAY).incidents[0]["status"] == "resolved" and not monitor.open_incidents()


def test_times_and_payloads_come_in_many_forms_and_a_bad_one_loses_nothing_else(monitor):
    result = monitor.feed(
        [
            (datetime(2026, 1, 5, 1), "a/b/x", np.float32(1.5)),
            ("yesterday", "a/b/x", 2),
            ("2026-01-05T00:00:01Z", "a/b", '{"x": 3}'),
            (MONDAY + 1, "a/b", object()),
            (np.float64(MONDAY + 2), "a/b/x", b"4"),
        ]
    )
    assert [(row["timestamp"][11:], row["value"], row["record"]) for row in result.rows] == [
        ("00:00:00Z", 1.5, 1),
        ("00:00:01Z", 3, 3),
        ("00:00:02Z", 4, 5),
    ]
    assert [(each["record"], each["reason"]) for each in result.rejected] == [(2, "bad_time"), (4, "bad_record")]


@pytest.mark.parametrize("make", [dict, pyarrow.table])
def test_a_frame_is_read_like_a_table(monitor, make):
    frame = make({"at": [datetime(2026, 1, 5, hour, tzinfo=UTC) for hour in (2, 1, 3)], "x": [90.125, 1.0, None]})
    result = monitor.feed_frame(frame, device="freezer", time_column="at")
    assert [(row["device"], row["value"]) for row in result.rows] == [("freezer", 1), ("freezer", 90.125)]
    assert [incident["kind"] for incident in result.incidents] == ["limit"]
    with pytest.raises(quadwatch.QuadwatchError, match="has reached"):
        monitor.feed_frame(frame)
    with pytest.raises(quadwatch.UsageError, match=r"^the frame has no column 'y'"):
        monitor.feed_frame(frame, value_column="y")


def test_a_bad_setting_is_named():
    with pytest.raises(quadwatch.UsageError, match="sensitivity"):
        quadwatch.Monitor(sensitivity="extreme")
