import random
from math import inf
from unittest.mock import patch

import pytest
from msgspec.structs import replace
from pydantic import ByteSize

from quadwatch.domain.commands import ForgetDevice, RevokeLabels
from quadwatch.domain.events import Command, Entry
from quadwatch.domain.findings import Publication
from quadwatch.domain.models import TrainingRequest, TrainingResult
from quadwatch.domain.times import DAY
from quadwatch.metrics import Metrics
from quadwatch.operations import housekeeping
from quadwatch.operations.audit import audit
from quadwatch.operations.housekeeping import Housekeeping
from quadwatch.store import checkpoints, history, incidents, log, models, outbox, retention, series
from quadwatch.store.database import FILE_NAME
from support.blaster import send
from support.engines import feed, numeric_state, opened_engine
from support.processes import wait_for
from support.threaded import LIMIT, GatewayThread, logged
from support.traffic import MONDAY, climate, merged, message

ROOM = "campus/a/1/climate"
END = MONDAY + 10 * DAY
ANY_SIZE = 10**12


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(log, "CHUNK_EVENTS", 100)


def live_for_ten_days(engine, rooms=1, is_live=True):
    feed(engine, [RevokeLabels(MONDAY, "ada", "bo")])
    for day in range(10):
        start = MONDAY + day * DAY
        feed(engine, merged(*(climate(f"campus/a/{room}/climate", 1, start=start) for room in range(rooms))))
        if is_live:
            retention.note_live_day(engine.db, start)
        if day < 9:
            engine.checkpoint()


def trim(engine, days, most_bytes, now=END):
    """One whole round."""
    settings = engine.settings.model_copy(update={"retention_days": days, "max_disk": ByteSize(most_bytes)})
    with patch.object(housekeeping, "ROUND_EVERY", inf), patch.object(housekeeping, "STEP_TIME", inf):
        Housekeeping(engine.db, settings, Metrics(), list).poll(now)


def first_days(engine):
    """Of the log and the history."""
    entry = next(event for page in log.pages(engine.db) for event in page if isinstance(event, Entry))
    times = history.read(engine.db, [0], 0, inf)[0]["time"]
    return (entry.time - MONDAY) // DAY, (times.min() - MONDAY) // DAY if len(times) else None


def test_age_trims_the_log_and_the_history(tmp_path):
    with opened_engine(tmp_path) as engine:
        live_for_ten_days(engine)
        trim(engine, 4, ANY_SIZE)
        assert first_days(engine) == (5, 5)  # four whole days, and today
    assert [command.author for command in logged(tmp_path, Command)] == ["ada"]


def test_a_jump_of_the_clock_ages_data_by_one_day(tmp_path):
    with opened_engine(tmp_path) as engine:
        live_for_ten_days(engine)
        retention.note_live_day(engine.db, END + 3650 * DAY)
        trim(engine, 4, ANY_SIZE, END + 3650 * DAY)
        assert first_days(engine) == (6, 6)


def test_the_smallest_size_leaves_what_a_restart_needs_even_from_the_older_checkpoint(tmp_path):
    with opened_engine(tmp_path) as engine:
        live_for_ten_days(engine)
        trim(engine, 1, 1)
        assert first_days(engine) == (8, None)
        state = numeric_state(engine)
        checkpoints.path(tmp_path, checkpoints.position(engine.db)).unlink()
    with opened_engine(tmp_path) as engine:
        assert numeric_state(engine) == state


def test_a_gateway_keeps_a_replayed_history_but_not_past_its_size(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(housekeeping, "ROUND_EVERY", 0.0)
    monkeypatch.setattr(retention, "PAGES_AT_ONCE", 20)
    folder = tmp_path / "data"
    with opened_engine(folder) as engine:
        live_for_ten_days(engine, rooms=40, is_live=False)
        engine.pipeline.models.state.requests.clear()  # no training is wanted here
        engine.checkpoint()
        size = retention.used_bytes(engine.db)
    with GatewayThread(broker.url, folder, retention_days=1) as live:
        send(broker, [-1])
        wait_for(lambda: live.metric("messages_received_total"))
        live.ask(lambda: Housekeeping(live.db, live.settings, Metrics(), list).poll(live.clock.now()))
        assert live.ask(lambda: first_days(live.engine)) == (0, 0)

    most = max(size * 2 // 3, 10**6)
    assert most < 0.8 * size
    with GatewayThread(broker.url, folder, max_disk=most) as live:
        db = live.db
        wait_for(lambda: 0 < live.metric("store_bytes") <= most)
        wait_for(lambda: not live.ask(lambda: retention.shrink(db, most)))
        log_day, history_day = live.ask(lambda: first_days(live.engine))
    assert log_day > history_day
    assert (folder / FILE_NAME).stat().st_size <= most


def kept_readings(engine):
    named = [each for each in series.find(engine.db) if each.number is not None]
    return {each[:3]: series.readings(engine.db, each.device, each.attribute)["time"].tolist() for each in named}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("chatter", ["text", "numbers", "forgotten numbers", "audit"])
def test_nothing_else_that_grows_pushes_the_rooms_history_out(tmp_path, chatter):
    rng, chatty = random.Random(0), "campus/b/1/chatty"
    with opened_engine(tmp_path) as engine:
        live_for_ten_days(engine, rooms=5)
        engine.checkpoint()
        rooms, most = kept_readings(engine), 2 * retention.used_bytes(engine.db)
        for start in range(int(END), int(END) + 10**7, 10_000):
            for time in range(start, start + 10_000, 50):
                if chatter == "audit":
                    audit.append(engine.db, time, "incident", "gateway", {"summary": "x" * 2_000})
            value = rng.random if "numbers" in chatter else lambda: f"{rng.random()} {rng.random()}"
            times = range(start, start + 10_000, 10_000 if chatter == "audit" else 50)
            feed(engine, [message(time, chatty, {f"v{n}": value() for n in range(50)}) for time in times])
            engine.checkpoint()
            if (history.size if "numbers" in chatter else retention.used_bytes)(engine.db) > 1.3 * most:
                break
        feed(engine, [ForgetDevice(start + 10_000, "ada", chatty)] * (chatter == "forgotten numbers"))
        engine.checkpoint()
        trim(engine, 90, most)
        kept = kept_readings(engine)
        assert {name: kept[name] for name in rooms} == rooms
        assert (
            history.size(engine.db) == engine.db.execute("SELECT sum(length(readings) + 50) FROM history").fetchone()[0]
        )
        if chatter == "numbers":
            own = kept[chatty, "campus/b/1", "v0"]
            assert own[0] > END and own[-1] == times[-1]
            assert history.size(engine.db) <= retention.HISTORY_SHARE * most


def test_devices_of_a_size_lose_their_oldest_history_alike(tmp_path):
    with opened_engine(tmp_path) as engine:
        live_for_ten_days(engine, rooms=5)
        trim(engine, 90, 2 * history.size(engine.db))
        (first,) = {times[0] for times in kept_readings(engine).values()}
        assert MONDAY < first < END - DAY


def test_only_resolved_incidents_go_and_the_oldest_first(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "MAX_INCIDENTS", 3)
    with opened_engine(tmp_path, hard_limits=LIMIT) as engine:
        (firing,) = feed(engine, [message(MONDAY, ROOM, {"co2": 9000})])
        for day in range(1, 5):
            incidents.save(engine.db, replace(firing, id=str(day), status="resolved", updated_at=MONDAY + day * DAY))
        retention.trim_incidents(engine.db, 1)
        assert {one.id for one in incidents.since(engine.db, 0)} == {firing.id, "3", "4"}
        for day in range(4, retention.INCIDENT_DAYS + 5):
            retention.note_live_day(engine.db, MONDAY + day * DAY)
        retention.trim_incidents(engine.db, 1)
        assert {one.id for one in incidents.since(engine.db, 0)} == {firing.id, "4"}


def test_old_models_go_but_not_the_one_in_use_nor_the_record_of_their_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_MODELS", 2)
    with opened_engine(tmp_path) as engine:
        for job in ("rare", "risk", "risk", "risk", "risk"):
            models.add(engine.db, job, TrainingRequest(job, 0, ""), TrainingResult("promoted", "", b"model"))
        retention.trim_models(engine.db, ["risk-1"])
        assert all(models.artifact(engine.db, name) for name in ("rare-1", "risk-1", "risk-3", "risk-4"))
        with pytest.raises(LookupError):
            models.artifact(engine.db, "risk-2")
        assert len(models.runs(engine.db)) == 5


def test_a_full_outbox_loses_its_oldest_letters_and_counts_them(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(retention, "MAX_QUEUED", 2)
    with opened_engine(tmp_path / "data") as engine:
        for number in range(5):
            outbox.put(engine.db, "pigeon", Publication(str(number), b""))
    with GatewayThread(broker.url, tmp_path / "data") as live:
        wait_for(lambda: live.metric("outbox_waiting", channel="pigeon") == 2)
        assert live.metric("outbox_dropped_total") == 3
        letters = live.ask(lambda: outbox.waiting(live.db, "pigeon"))
    assert [letter.topic for letter in letters] == ["3", "4"]
