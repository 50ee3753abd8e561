import shutil
from math import inf

import pytest

from quadwatch.detect.traffic.flood import Flood
from quadwatch.domain.events import Tick
from quadwatch.domain.models import RISK_JOB, TrainingRequest
from quadwatch.domain.times import HOUR
from quadwatch.operations.models import risk_training
from quadwatch.risk.training import risk_job
from quadwatch.runtime import checkpointer
from quadwatch.store import checkpoints, history, incidents
from support.engines import feed, numeric_state, opened_engine
from support.processes import wait_for
from support.threaded import LIMIT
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


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lived")
    with opened_engine(folder / "data") as engine:
        for part in (TRAFFIC[:THIRD], TRAFFIC[THIRD : 2 * THIRD]):
            feed(engine, part)
            engine.checkpoint()
        feed(engine, TRAFFIC[2 * THIRD :])
    with opened_engine(folder / "straight") as engine:
        feed(engine, TRAFFIC)
        state = whole_state(engine)
    assert all(state[2].values())
    return folder, state


@pytest.fixture
def expected(lived, tmp_path):
    """Also leaves the same traffic in `data`, with two checkpoints and more log after them."""
    folder, state = lived
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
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
    assert caplog.text.count("Rebuilding it from what else is stored") == how_many


def test_a_long_log_with_no_checkpoint_is_run_again_in_stretches(tmp_path, expected, monkeypatch):
    monkeypatch.setattr("quadwatch.runtime.engine.LONG_REBUILD", 100)
    for file in checkpoints.files(tmp_path / "data"):
        file.unlink()
    with opened_engine(tmp_path / "data") as engine:
        assert whole_state(engine) == expected


def test_one_part_of_another_version_costs_no_other(tmp_path, expected, caplog, monkeypatch):
    monkeypatch.setattr(Flood, "version", Flood.version + 1)
    with opened_engine(tmp_path / "data") as engine:
        assert whole_state(engine) == expected
    assert caplog.text.count("does not fit this version") == 1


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


@pytest.mark.parametrize(("before", "after"), [(LIMIT, []), ([], LIMIT)])
def test_incidents_agree_after_the_log_is_run_again_with_other_settings(tmp_path, before, after):
    """The stored incidents stand. A limit that was removed ends at the next reading, and one that was added fires."""
    with opened_engine(tmp_path, hard_limits=before) as engine:
        told = feed(engine, [message(MONDAY, "campus/a/1/climate", {"co2": 9000})])
    with opened_engine(tmp_path, hard_limits=after) as engine:
        engine.commit(engine.reconcile())
        assert incidents.since(engine.db, 0) == told
        feed(engine, [message(MONDAY + 60, "campus/a/1/climate", {"co2": 9000}), Tick(MONDAY + 2 * HOUR)])
        (stored,) = incidents.since(engine.db, 0)
    assert (stored.status, stored.revision) == (("resolved", 2) if before else ("firing", 1))


def test_a_trainer_finds_every_series_in_a_bank_that_is_read_in_pieces(tmp_path, monkeypatch):
    given = []
    monkeypatch.setattr(checkpoints, "_RECORDS_AT_ONCE", 3)
    monkeypatch.setattr(risk_job, "train", lambda histories, *_: given.extend(histories))
    with opened_engine(tmp_path) as engine:
        feed(engine, TRAFFIC)
        engine.checkpoint()
        risk_training.train(engine.db, engine.settings, TrainingRequest(RISK_JOB, TRAFFIC[-1].received, "drift"))
    assert sorted(each.readings["series"][0] for each in given) == [0, 1, 2, 3]


def test_a_few_wide_messages_bring_a_checkpoint_as_many_small_ones_do(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpointer, "events_between_checkpoints", lambda _: 20)
    with opened_engine(tmp_path) as engine:
        timer = checkpointer.Checkpointer(engine)
        for number, is_due in enumerate([False, True]):
            feed(engine, [message(MONDAY + number, "campus/a/1/unit", {f"p{n}": n for n in range(50)})])
            timer.step()
            assert engine.is_saving == is_due
