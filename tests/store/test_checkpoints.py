from math import inf

import pytest

from quadwatch.detect.traffic.flood import Flood
from quadwatch.store import checkpoints, history, incidents
from support.engines import feed, numeric_state, opened_engine
from support.processes import wait_for
from support.threaded import LIMIT, GatewayThread
from support.traffic import MONDAY, climate, merged, message

TRAFFIC = merged(*(climate(f"campus/a/{room}/climate", 3) for room in (1, 2)))
THIRD = len(TRAFFIC) // 3


def whole_state(engine):
    engine.checkpoint()
    readings = history.read(engine.db, range(4), 0, inf)
    return (
        numeric_state(engine),
        engine.pipeline.registry.dump(),
        {series: table.tobytes() for series, table in readings.items()},
    )


@pytest.fixture
def expected(tmp_path):
    """Also leaves the same traffic in `data`, with two checkpoints and more log after them."""
    with opened_engine(tmp_path / "data") as engine:
        for part in (TRAFFIC[:THIRD], TRAFFIC[THIRD : 2 * THIRD]):
            feed(engine, part)
            engine.checkpoint()
        feed(engine, TRAFFIC[2 * THIRD :])
    with opened_engine(tmp_path / "straight") as engine:
        feed(engine, TRAFFIC)
        state = whole_state(engine)
    assert all(state[2].values())
    return state


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGE = {
    "a flipped bit": flip,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-2]),
    "empty": lambda path: path.write_bytes(b""),
    "missing": lambda path: path.unlink(),
}


@pytest.mark.parametrize("how_many", [0, 1, 2])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_checkpoints_are_rebuilt_to_the_same_state(tmp_path, expected, caplog, damage, how_many):
    for at in (2 * THIRD, THIRD)[:how_many]:
        DAMAGE[damage](checkpoints.path(tmp_path / "data", at))
    with opened_engine(tmp_path / "data") as engine:
        assert whole_state(engine) == expected
    assert caplog.text.count("Rebuilding it from the activity log") == how_many


@pytest.mark.parametrize("long", [100, 10**6])
def test_state_of_another_version_is_rebuilt(tmp_path, expected, caplog, monkeypatch, long):
    monkeypatch.setattr("quadwatch.runtime.engine.LONG_REBUILD", long)
    monkeypatch.setattr(Flood, "version", Flood.version + 1)
    with opened_engine(tmp_path / "data") as engine:
        assert whole_state(engine) == expected
    assert "does not fit this version" in caplog.text


@pytest.mark.parametrize("finishes", [True, False])
def test_a_checkpoint_made_beside_ingest_holds_the_moment_it_began(tmp_path, expected, finishes):
    with opened_engine(tmp_path / "beside") as engine:
        feed(engine, TRAFFIC[:THIRD])
        engine.begin_checkpoint()
        feed(engine, TRAFFIC[THIRD:])
        engine.continue_checkpoint()  # writes history, which counts only if the checkpoint is finished
        if finishes:
            wait_for(lambda: engine.continue_checkpoint() or not engine.is_saving)
        assert checkpoints.position(engine.db) == THIRD * finishes
    with opened_engine(tmp_path / "beside") as engine:
        assert whole_state(engine) == expected
        assert not checkpoints.leftovers(engine.db)


@pytest.mark.parametrize(("before", "after", "status"), [(LIMIT, [], "resolved"), ([], LIMIT, "firing")])
def test_incidents_agree_after_the_log_is_run_again_with_other_settings(tmp_path, broker, peer, before, after, status):
    with opened_engine(tmp_path / "data", hard_limits=before) as engine:
        feed(engine, [message(MONDAY, "campus/a/1/climate", {"co2": 9000})])
    for _ in range(2):
        with GatewayThread(broker.url, tmp_path / "data", hard_limits=after) as live:
            stored = live.ask(lambda: incidents.since(live.db, 0))
        assert [(one.status, one.revision) for one in stored] == [(status, 1 + bool(before))]
    wait_for(lambda: any(topic == f"quadwatch/active/{stored[0].id}" for topic, _ in peer.received))
