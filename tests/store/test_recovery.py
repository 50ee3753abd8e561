"""A checkpoint is lost or does not fit, and the log no longer reaches back to the start."""

import shutil
from math import inf

import pytest

from quadwatch.detect.numeric.bank import Bank
from quadwatch.domain.commands import ForgetDevice, TuneJoint
from quadwatch.domain.events import Described, Tick
from quadwatch.domain.meanings import Claim
from quadwatch.domain.parts import Part
from quadwatch.domain.times import DAY, HOUR
from quadwatch.domain.verdicts import GiveVerdict, Verdict
from quadwatch.inventory.inventory import Inventory
from quadwatch.operations.verdicts.reviewer import Spreading
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime import relearning
from quadwatch.settings import Settings
from quadwatch.store import checkpoints, history, incidents, log, series
from support.engines import feed, opened_engine
from support.processes import wait_for
from support.threaded import GatewayThread
from support.traffic import MONDAY, climate, merged, message

ROOMS = [f"campus/a/{room}/climate" for room in range(4)]
FREEZER, LIMITS = "campus/z/1/box", [{"attribute": "f", "max": -15}]
END = MONDAY + 4 * DAY
CLAIM = Claim("discovery", ROOMS[0], "co2", unit="ppm")
PARTS = Pipeline(Settings(), bytes.fromhex).parts


def day(number, rooms=ROOMS):
    return merged(*(climate(room, 1, start=MONDAY + number * DAY) for room in rooms))


def live_four_days(engine):
    feed(engine, [Described(MONDAY, [CLAIM]), TuneJoint(MONDAY, "ada", "campus/b", {"paused": True})])
    feed(engine, [GiveVerdict(MONDAY, "ada", Verdict("old", False, "ada", MONDAY, MONDAY, "unusual", "medium"))])
    for number in range(4):
        feed(engine, day(number))
        engine.checkpoint()
    feed(engine, [message(END, FREEZER, {"f": 5})])
    engine.checkpoint()


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    both = tmp_path_factory.mktemp("lived")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log, "CHUNK_EVENTS", 100)
        with opened_engine(both / "twin", hard_limits=LIMITS) as engine:
            live_four_days(engine)
        with opened_engine(both / "data", hard_limits=LIMITS) as engine:
            live_four_days(engine)
            while (chunk := log.oldest(engine.db, log.end(engine.db))) and chunk[1] < END - 3 * DAY:
                log.trim(engine.db, chunk[0])
    return both


@pytest.fixture
def folder(lived, tmp_path, monkeypatch):
    """Its log has lost the first day. `twin` beside it has lost nothing."""
    monkeypatch.setattr(log, "CHUNK_EVENTS", 100)
    shutil.copytree(lived, tmp_path, dirs_exist_ok=True)
    return tmp_path / "data"


@pytest.fixture
def in_the_background(monkeypatch):
    monkeypatch.setattr("quadwatch.runtime.engine.RELEARNED_AT_START", 1)
    monkeypatch.setattr(relearning, "SERIES_TOGETHER", 1)


def lose_checkpoints(folder):
    for file in checkpoints.files(folder):
        file.unlink()


def bands_of_a_day(engine, start):
    """What the rooms' series expect, which is all that they have learned."""
    feed(engine, merged(*(climate(room, 1, start=start) for room in ROOMS)))
    engine.checkpoint()
    return [series.readings(engine.db, room, "co2", start)[["low", "high"]].tolist() for room in ROOMS]


def ready(engine):
    return int((~engine.pipeline.bank.learning()).sum())


def check_like_its_twin(folder):
    with (
        opened_engine(folder, hard_limits=LIMITS) as engine,
        opened_engine(folder.with_name("twin"), hard_limits=LIMITS) as twin,
    ):
        step = engine.reconcile()
        engine.commit(step)
        assert not step.output.incidents
        assert ready(engine) == 2 * len(ROOMS)
        assert engine.pipeline.registry.devices == twin.pipeline.registry.devices
        assert engine.pipeline.detectors.joint.state.controls.tunings.keys() == {"campus/b"}
        for field in ("role", "never_counts", "is_counter"):
            assert engine.pipeline.bank.series[field][:9].tolist() == twin.pipeline.bank.series[field][:9].tolist()
        assert bands_of_a_day(engine, END) == bands_of_a_day(twin, END)
        assert len(history.read(engine.db, [0], 0, inf)[0]) == len(history.read(twin.db, [0], 0, inf)[0])
        assert [(one.status, one.devices) for one in incidents.since(engine.db, 0)] == [("firing", (FREEZER,))]
        assert not engine.pipeline.detectors.failures


@pytest.mark.parametrize("most_replayed", [1, 100], ids=["a large site", "a small site"])
def test_with_no_checkpoint_the_series_the_history_and_the_open_incident_stay(folder, monkeypatch, most_replayed):
    monkeypatch.setattr("quadwatch.runtime.recovery.MOST_SERIES_REPLAYED", most_replayed)
    lose_checkpoints(folder)
    check_like_its_twin(folder)


@pytest.mark.sampled(5)
@pytest.mark.parametrize("name", PARTS)
def test_any_one_part_may_be_of_another_version(folder, monkeypatch, caplog, name):
    monkeypatch.setattr(type(PARTS[name]), "version", 99)
    monkeypatch.setattr(type(PARTS[name]), "upgraded", Part.upgraded)
    with opened_engine(folder.with_name("twin"), hard_limits=LIMITS) as twin:
        twin.commit(twin.reconcile())
        twin.checkpoint()
    caplog.clear()
    check_like_its_twin(folder)
    assert f"{name!r} does not fit" in caplog.text


def test_verdicts_and_claims_outlive_the_log_and_the_checkpoints(folder, monkeypatch):
    lose_checkpoints(folder)
    told, apply = [], Inventory.apply
    monkeypatch.setattr(Inventory, "apply", lambda self, event: told.append(event) or apply(self, event))
    with opened_engine(folder, hard_limits=LIMITS) as engine:
        assert not engine.pipeline.reviewer(Spreading).state.judged["old"].is_true
    assert Described(MONDAY, [CLAIM]) in told


def test_a_device_that_dies_with_the_checkpoints_is_reported(folder):
    lose_checkpoints(folder)
    with opened_engine(folder, hard_limits=LIMITS) as engine:
        engine.commit(engine.reconcile())
        assert {(one.kind, one.devices) for one in feed(engine, day(4, ROOMS[1:]))} == {("silent", (ROOMS[0],))}


def test_relearning_goes_on_beside_ingest_and_after_a_restart(folder, in_the_background):
    lose_checkpoints(folder)
    traffic = day(4)
    with opened_engine(folder, hard_limits=LIMITS) as engine:
        engine.commit(engine.reconcile())
        assert next(iter(engine.relearning.state.waiting)) == FREEZER
        assert [one.kind for one in feed(engine, [message(END, "campus/y/1/box", {"f": 9})])] == ["limit"]
        sent = 0
        while engine.relearning.progress < (3, 5):
            feed(engine, traffic[sent : sent + 10])
            engine.relearn(1)
            sent += 10
            if sent % 30 == 0:
                engine.checkpoint()
        feed(engine, [Tick(0)])
        engine.checkpoint()
    with (
        opened_engine(folder, hard_limits=LIMITS) as engine,
        opened_engine(folder.with_name("twin"), hard_limits=LIMITS) as twin,
    ):
        assert (engine.relearning.progress, ready(engine)) == ((3, 5), 4)
        feed(engine, traffic[sent:])
        engine.relearn()
        assert (engine.relearning.progress, ready(engine)) == ((0, 0), 8)
        feed(twin, traffic)
        assert bands_of_a_day(engine, END + DAY) == bands_of_a_day(twin, END + DAY)
        assert {each.first for each in series.find(engine.db, ROOMS[3])} == {MONDAY}


def test_a_newcomer_is_not_taught_the_history_of_the_index_that_it_takes(folder, in_the_background):
    lose_checkpoints(folder)
    with opened_engine(folder, hard_limits=LIMITS) as engine:
        feed(
            engine,
            [ForgetDevice(END, "ada", ROOMS[0], True), message(END + HOUR, ROOMS[0], {"co2": 500, "temperature": 9})],
        )
        engine.relearn()
        assert ready(engine) == 2 * (len(ROOMS) - 1)
        assert engine.pipeline.bank.first_time(engine.pipeline.registry.devices[ROOMS[0]].series["co2"]) == END + HOUR


def test_a_live_gateway_is_healthy_and_checks_limits_while_it_relearns(
    folder, broker, peer, in_the_background, monkeypatch
):
    monkeypatch.setattr(Bank, "version", 99)
    monkeypatch.setattr(Bank, "upgraded", Part.upgraded)
    with monkeypatch.context() as paused:
        paused.setattr("quadwatch.runtime.engine.Engine.relearn", lambda *_: None)
        with GatewayThread(broker.url, folder, hard_limits=LIMITS) as live:
            peer.publish("campus/y/1/box", {"f": 9})
            assert [alert["devices"] for alert in wait_for(peer.alerts)] == [["campus/y/1/box"]]
            assert live.engine.relearning.progress == (0, 5)
            paused.undo()
            wait_for(lambda: live.ask(lambda: ready(live.engine)) == 8)


def test_new_settings_are_taken_or_refused_whole(folder, in_the_background, monkeypatch):
    lose_checkpoints(folder)
    with opened_engine(folder) as engine:
        old = engine.settings
        engine.reconfigure(Settings(data_dir=folder, timezone="UTC", hard_limits=[{"attribute": "g", "max": 1}]))
        assert [one.kind for one in feed(engine, [message(END, "campus/y/1/box", {"g": 9})])] == ["limit"]

        def refuse(settings, _):
            if settings is old:
                raise ValueError("no")

        with monkeypatch.context() as broken, pytest.raises(ValueError, match="no"):
            broken.setattr("quadwatch.runtime.engine.Decoder", refuse)
            engine.reconfigure(old)
        assert engine.settings is not old
        engine.relearn()
        assert ready(engine) == 8
