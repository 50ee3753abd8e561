"""Faults inside a live gateway."""

import time

import pytest

from quadwatch.domain.commands import ForgetDevice, Retrain
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Command, Entry, Event
from quadwatch.inventory.registry import Registry
from quadwatch.operations.notify.notifier import Notifier
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime import clock, saving
from quadwatch.store import checkpoints, rejections
from quadwatch.store.database import fact, set_fact
from support.blaster import Blaster, send
from support.engines import learn
from support.processes import wait_for
from support.threaded import LIMIT, GatewayThread, logged, stored_values
from support.traffic import climate, merged

ROOM = "campus/a/1/climate"


def messages_counted(live, device=ROOM):
    return live.ask(lambda: live.pipeline.site.devices[device].messages)


def fill_the_disk(live):
    db = live.db
    live.ask(lambda: db.execute("PRAGMA max_page_count = 1").fetchall())  # no larger than it is now


def test_a_stop_while_the_disk_is_full_has_acknowledged_nothing_that_is_not_stored(tmp_path, broker):
    with GatewayThread(broker.url, tmp_path / "data") as live:
        fill_the_disk(live)
        send(broker, range(300))
        wait_for(lambda: live.gateway.problem)
        assert "full" in live.gateway.problem
        with pytest.raises(QuadwatchError, match="cannot be written"):
            live.send(Retrain(0, "ada"))
        assert "disk is full" in str(live.stop())
    assert len(stored_values(live.data_dir)) < 300

    with live:
        live.wait_for_value(299)
        assert stored_values(live.data_dir) == list(range(300))
        assert messages_counted(live) == 300


def test_a_failing_service_stops_nothing_and_stores_nothing(tmp_path, broker, peer, monkeypatch, caplog):
    def record(_, db, output):
        set_fact(db, "half", "done")
        raise RuntimeError("in record")

    monkeypatch.setattr(Notifier, "record", record)  # the very one that announces incidents
    monkeypatch.setattr(Notifier, "poll", lambda *_: 1 / 0)
    monkeypatch.setattr(Notifier, "close", lambda *_: 1 / 0)
    with GatewayThread(broker.url, tmp_path / "data", hard_limits=LIMIT) as live:
        peer.publish(ROOM, {"co2": 9000})
        assert wait_for(peer.alerts)[0]["kind"] == "limit"
        assert live.ask(lambda: fact(live.db, "half")) is None
        assert live.metric("service_failures_total", service="notifier") >= 2
    assert caplog.text.count("The gateway's notifier failed") == 1


@pytest.mark.parametrize("where", ["pipeline", "store"])
def test_a_message_that_breaks_the_gateway_is_rejected_alone(tmp_path, broker, monkeypatch, where):
    def check(events):
        if any(isinstance(event, Entry) and event.rows[0].value == 666 for event in events):
            raise RuntimeError("a bug")

    def process(self, events, *more, real=Pipeline.process):
        output = real(self, events, *more)
        check(output.events)
        return output

    if where == "pipeline":
        monkeypatch.setattr(Pipeline, "process", process)
    hooks = [lambda _, output: check(output.events)] * (where == "store")
    with GatewayThread(broker.url, tmp_path / "data", hooks=hooks) as live, Blaster(broker.port) as blaster:
        blaster.send([(ROOM, '{"n": 1}'), *[(f"bad/{n}", '{"n": 666}') for n in range(5)], (ROOM, '{"n": 2}')])
        live.wait_for_value(2)
        assert stored_values(live.data_dir) == [1, 2]
        assert messages_counted(live) == 2
        assert live.ask(lambda: list(live.pipeline.site.devices)) == [ROOM]
        samples = live.ask(lambda: rejections.latest(live.db))
        assert [sample.reason for sample in samples] == ["internal_error"] * 5


def test_a_message_that_breaks_a_detector_is_still_stored_and_meets_its_limit(tmp_path, broker, peer, monkeypatch):
    monkeypatch.setattr(Registry, "admit", lambda *_: 1 / 0)
    with GatewayThread(broker.url, tmp_path / "data", hard_limits=LIMIT) as live:
        peer.publish(ROOM, {"co2": 9000})
        assert wait_for(peer.alerts)[0]["kind"] == "limit"
        assert stored_values(live.data_dir) == [9000] and not live.metric("messages_rejected_total")


def test_a_fault_that_no_message_causes_ends_the_gateway_with_the_messages_left_at_the_broker(
    tmp_path, broker, monkeypatch
):
    with GatewayThread(broker.url, tmp_path / "data") as live:
        live.engine.hooks.append(lambda *_: 1 / 0)
        send(broker, [1])
        wait_for(lambda: live.error)
        assert isinstance(live.stop(), ZeroDivisionError)
    with live:
        send(broker, [2])
        live.wait_for_value(2)


def test_a_command_that_cannot_be_stored_leaves_no_trace_in_memory(tmp_path, broker, monkeypatch):
    def refuse(_, output):
        if any(isinstance(event, Command) for event in output.events):
            raise RuntimeError("a bug")

    with GatewayThread(broker.url, tmp_path / "data", hooks=[refuse]) as live:
        send(broker, [1])
        live.wait_for_value(1)
        with pytest.raises(RuntimeError):
            live.send(ForgetDevice(0, "ada", ROOM))
        send(broker, [2])
        live.wait_for_value(2)
        assert messages_counted(live) == 2
    assert not logged(live.data_dir, Command)


def test_a_question_that_timed_out_is_not_answered_later(tmp_path, broker):
    with GatewayThread(broker.url, tmp_path / "data") as live:
        asked = []

        def ask_while_busy():
            with pytest.raises(TimeoutError):
                live.ask(lambda: asked.append("late"), timeout=0.01)

        live.ask(ask_while_busy)
        live.ask(lambda: None)
        assert not asked


def test_ingest_goes_on_while_a_checkpoint_hangs_and_after_it_fails(tmp_path, broker, monkeypatch):
    with GatewayThread(broker.url, tmp_path / "data") as live:
        with monkeypatch.context() as patch:
            patch.setattr(checkpoints, "write", lambda *_, **__: time.sleep(600))
            live.send(Retrain(0, "ada"))  # which needs a checkpoint
            wait_for(lambda: live.engine.is_saving)
            send(broker, [1])
            live.wait_for_value(1)
            live.ask(lambda: live.engine._cancel_checkpoint())

            patch.setattr(saving, "CHILD_TIME_LIMIT", 0.0)
            wait_for(lambda: live.metric("service_failures_total", service="checkpoint") == 1)
        assert not checkpoints.files(live.data_dir)
        send(broker, [2])
        live.wait_for_value(2)


@pytest.mark.parametrize("jump", [365 * 86400, 3 * 3600, -3 * 3600, -365 * 86400])
def test_a_jump_of_the_clock_makes_no_silence_or_flood_and_alerts_still_come(tmp_path, broker, monkeypatch, jump):
    rooms, real = [f"campus/a/{room}/climate" for room in range(4)], time.time
    start = real() - 86400 / 4
    past = merged(*(climate(room, 1 / 4, 30, start, lambda *_: {"n": 1}) for room in rooms))
    learn(tmp_path / "data", past)
    monkeypatch.setattr(clock, "BELIEVE_AFTER", 0.2)
    monkeypatch.setattr(clock, "BELIEVE_DAYS_AFTER", 0.2)
    with GatewayThread(broker.url, tmp_path / "data", hard_limits=LIMIT, retention_days=1) as live:
        before = live.clock.now()
        monkeypatch.setattr(time, "time", lambda: real() + jump)
        wait_for(lambda: live.clock.offset < -1000 or live.clock.now() > before + jump > before)
        for value, room in enumerate(rooms, 2):
            with Blaster(broker.port) as blaster:
                blaster.send([(room, '{"n": 1}'), ("campus/a/9/mark", str(value))])
            live.wait_for_value(value)
        with Blaster(broker.port) as blaster:
            blaster.send([("campus/a/9/climate", '{"co2": 9000}')])
        live.wait_for_value(9000)
        # Past the next tick, at which silence is judged.
        live.ask(lambda: live.clock.__init__(live.clock.now() + 61))
        wait_for(lambda: live.pipeline.state.next_tick > live.clock.now())
        live.ask(lambda: None)

    assert {alert.kind for alert in live.alerts} - {"new_device"} == {"limit"}
    marks = [entry.time for entry in logged(live.data_dir) if "mark" in entry.topic]
    assert marks == sorted(set(marks)), "time stood still"
    assert abs(marks[0] - before - max(jump, 0)) < 600
    assert len(logged(live.data_dir, Event)) > len(past)


def test_others_get_their_alerts_during_a_flood_which_is_itself_stored_and_scored(tmp_path, broker, peer):
    past = climate(ROOM, 0.5, 60, time.time() - 86400 / 2)
    learn(tmp_path / "data", past)
    with GatewayThread(broker.url, tmp_path / "data", hard_limits=LIMIT) as live, Blaster(broker.port) as blaster:
        flood = [(ROOM, past[-1].payload.decode())] * 5_000  # the device sends one a minute
        blaster.send([*flood, ("campus/b/2/climate", '{"co2": 9000}'), *flood])
        wait_for(lambda: live.metric("messages_received_total") == 10_001)
        wait_for(lambda: {"flood", "limit"} <= {alert["kind"] for alert in peer.alerts()})
    entries = [entry for entry in logged(live.data_dir) if entry.topic == ROOM][len(past) :]
    assert len(entries) == 10_000 and all(row.score is not None for entry in entries for row in entry.rows)
    assert len({alert["id"] for alert in peer.alerts() if alert["kind"] == "flood"}) == 1
