"""A replay that is interrupted, or refused."""

from itertools import islice

import pytest

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Rejection
from quadwatch.domain.times import HOUR
from quadwatch.runtime.replay import replay
from quadwatch.store import incidents, log
from support.engines import learn, opened_engine
from support.processes import quadwatch
from support.traffic import MONDAY, message, times, write_recording

LIMITS = {"hard_limits": [{"attribute": "x", "max": 50}]}
# Several messages share each time, so that the clock alone cannot tell where a replay stopped.
TRAFFIC = [
    message(time, f"a/{room}/probe", {"x": 90 if room == 0 and time % (6 * HOUR) == HOUR else 1})
    for time in times(1)
    for room in range(5)
]


def rows(events):
    return [(e.device, row.timestamp, row.score) for e in events if isinstance(e, Entry) for row in e.rows]


def stored(engine):
    return rows(event for page in log.pages(engine.db) for event in page), incidents.since(engine.db, 0)


def interrupt(folder, items, steps):
    with opened_engine(folder, **LIMITS) as engine:
        assert len(list(islice(replay(engine, items, 7), steps))) == steps


@pytest.mark.parametrize("cuts", [[1], [30], [9, 40]])
def test_an_interrupted_replay_goes_on_and_ends_with_every_row_once(tmp_path, cuts):
    items = [Rejection(0.0, "", "bad_record", "broken", ""), *TRAFFIC]
    learn(tmp_path / "whole", items, **LIMITS)
    for steps in cuts:
        interrupt(tmp_path / "cut", items, steps)
    with opened_engine(tmp_path / "cut", **LIMITS) as cut, opened_engine(tmp_path / "whole", **LIMITS) as whole:
        steps = list(replay(cut, items))
        assert stored(cut) == stored(whole) and len(stored(cut)[0]) == len(TRAFFIC)
        assert rows(event for step in steps for event in step.output.events) == stored(whole)[0]
        assert {i.id for step in steps for i in step.output.incidents} == {i.id for i in stored(whole)[1]} != set()
        assert sum(step.messages for step in steps) == len(items)
        with pytest.raises(QuadwatchError, match="already reaches"):
            list(replay(cut, items))


def test_other_files_do_not_go_on_from_an_interrupted_replay(tmp_path):
    interrupt(tmp_path, TRAFFIC, 5)
    for other in ([message(MONDAY, "a/0/probe", {"x": 2}), *TRAFFIC[1:]], TRAFFIC[:3]):
        with pytest.raises(QuadwatchError, match="interrupted replay of other files"):
            learn(tmp_path, other)


def test_replay_ends_with_counts_and_a_refused_one_keeps_earlier_results(tmp_path):
    (config := tmp_path / "site.toml").write_text('[[hard_limits]]\nattribute = "x"\nmax = 50\n')
    (alerts := tmp_path / "alerts.jsonl").write_text("from another run\n")
    command = ["replay", write_recording(tmp_path / "past", TRAFFIC[:100]), "--config", config, "--alerts", alerts]
    *_, high, medium = quadwatch(*command, "--data-dir", tmp_path / "data").stderr.splitlines()
    assert high.endswith("1 high (pages): 1 equipment") and medium.endswith("0 medium (tasks)")
    results = alerts.read_text()
    assert results.startswith('{"schema"')
    quadwatch(*command, "--data-dir", tmp_path / "data", expect=1)
    assert alerts.read_text() == results
