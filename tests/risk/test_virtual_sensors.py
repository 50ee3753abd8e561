"""A point is predicted from the others of its equipment, or of its device."""

import json
import math
import random
from contextlib import closing

import numpy as np
import pytest
from msgspec import msgpack
from msgspec.structs import replace

from quadwatch.detect.numeric.bank import Bank
from quadwatch.detect.numeric.pieces import Pieces, Roll
from quadwatch.detect.numeric.records import FAULTY, IDLE, WORKING
from quadwatch.detect.numeric.virtual_sensors import PLACES, SENSOR
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.risk.training.faults import plant
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.replay import replay
from quadwatch.settings import Settings
from quadwatch.store import checkpoints
from support.traffic import MONDAY, message, opened, run_online

CHANGE, RIG = 10 * DAY, "shop/hall/rig"


def rig(cause=0.0, effect=0.0, hours=5, names=("x1", "x2")):
    """The second follows the first, which wanders. From CHANGE on they are moved by so much."""
    rng, level, items = random.Random(1), 0.0, []
    for t in range(0, int(CHANGE + hours * HOUR), int(10 * MINUTE)):
        level = 0.95 * level + rng.gauss(0, 0.3)
        first = 100 + level + cause * (t >= CHANGE)
        second = 500 + 2 * first + rng.gauss(0, 0.1) + effect * (t >= CHANGE)
        items.append(message(MONDAY + t, RIG, dict(zip(names, (round(first, 2), round(second, 2)), strict=True))))
    return items


def pipeline_after(items):
    settings = Settings(timezone="UTC")
    decoder, pipeline = Decoder(settings), Pipeline(settings, lambda _: b"")
    events = [event for item in items for event in decoder.decode(item)]
    return pipeline, events


def bands(output):
    history = np.concatenate(output.history)
    return history[history["series"] == 1]


def test_a_change_that_the_inputs_explain_is_quiet_and_says_why():
    output = run_online(rig(cause=12, hours=1))
    assert not output.incidents
    assert "explained" in {reason.step for reason in output.reasons}


def test_a_point_that_leaves_its_input_is_told_with_the_narrower_band():
    (incident,) = opened(run_online(rig(effect=24, hours=1)).incidents)
    (evidence,) = (each for each in incident.evidence if each.attribute == "x2")
    assert evidence.detector == "virtual_sensor"
    assert evidence.high - evidence.low < 2
    assert "from x1 and the other points" in incident.summary


def test_two_probes_that_run_away_together_still_page():
    assert "high" in {each.risk for each in run_online(rig(cause=40)).incidents}


def test_the_chart_has_the_better_band():
    last_day = bands(run_online(rig(hours=0)))[-144:]
    assert np.median(last_day["high"] - last_day["low"]) < 2 < np.ptp(last_day["value"])
    assert np.mean((last_day["low"] <= last_day["value"]) & (last_day["value"] <= last_day["high"])) > 0.95


def test_the_weather_is_an_input_of_other_devices():
    rng, level, items = random.Random(2), 0.0, []
    for t in range(0, int(6 * DAY), int(10 * MINUTE)):
        level = 0.97 * level + rng.gauss(0, 0.4)
        items.append(message(MONDAY + t, "site/roof/weather", {"outdoor_temp_c": round(8 + level, 1)}))
        items.append(message(MONDAY + t, RIG, {"x1": round(300 - 5 * level + rng.gauss(0, 0.2), 1)}))
    last_day = bands(run_online(items))[-144:]
    assert np.median(last_day["high"] - last_day["low"]) < 0.2 * np.ptp(last_day["value"])


@pytest.mark.parametrize(
    ("fan", "heating", "state"), [(1, 0, WORKING), (0, 0, IDLE), (1, 60, FAULTY)], ids=["working", "idle", "faulty"]
)
def test_only_working_equipment_is_learned_from(fan, heating, state):
    def day(start, fan, heating):
        for t in range(int(start), int(start + DAY), int(10 * MINUTE)):
            swing = math.sin(t / HOUR)
            points = {"MA-T_c": 22 + swing, "DA-T_c": 13 + swing, "CLG-O": 50, "HTG-O": heating, "SF-S": fan}
            yield message(MONDAY + t, "bas/chem/AHU-1", points)

    pipeline, events = pipeline_after(
        [*day(0, 1, 0), *day(DAY, 1, 0), *day(2 * DAY, 1, 0), *day(3 * DAY, fan, heating)]
    )
    pipeline.process(events[:-100])
    before = pipeline.bank.pieces.sensors["samples"][1]
    assert before > 0
    assert set(bands(pipeline.process(events[-100:]))["state"]) == {state}
    assert (pipeline.bank.pieces.sensors["samples"][1] > before) == (state == WORKING)


def test_batches_and_a_restart_change_no_prediction(tmp_path):
    items = rig(effect=24)
    whole, (first, events), (second, _) = bands(run_online(items)), pipeline_after(items), pipeline_after([])
    for start in range(0, 1000, 125):
        first.process(events[start : start + 125])
    with (tmp_path / "state").open("wb") as file:
        checkpoints.write(file, first)
    assert not checkpoints.load(tmp_path / "state", second, second.parts.values())
    rest = bands(second.process(events[1000:]))
    assert rest["tolerance"].all()
    assert rest.tobytes() == whole[-len(rest) :].tobytes()


def test_a_forgotten_device_frees_its_piece():
    pipeline, events = pipeline_after(rig()[:200])
    pipeline.process(events)
    assert list(pipeline.bank.state.pieces.numbers) == [RIG]
    pipeline.bank.remove(pipeline.site.devices[RIG])
    assert not pipeline.bank.state.pieces.numbers
    assert not pipeline.bank.pieces.records["points"].any()


def test_a_piece_that_gains_points_keeps_its_covariances_and_leaves_none_behind():
    pieces = Pieces(Roll())
    for index in range(3):
        pieces.place(index, "first", is_weather=False)
    pieces.covariances[:12] = np.arange(1, 13)
    pieces.place(3, "first", is_weather=False)
    pieces.place(4, "second", is_weather=False)
    assert pieces.records[["first_cell", "columns"]][1:3].tolist() == [(12, 8), (0, 4)]
    assert not pieces.covariances[:12].any()
    rows = pieces.covariances[12 : 12 + 7 * 8].reshape(7, 8)
    assert rows[:3, [0, 1, 2, 7]].ravel().tolist() == list(range(1, 13))
    assert np.count_nonzero(rows) == 12


def test_covariances_that_were_stored_with_each_series_are_taken_over():
    pipeline, events = pipeline_after(rig())
    pipeline.process(events)
    arrays, bank = pipeline.bank.arrays(), Bank()
    sensors, columns = arrays["sensors"], int(arrays["pieces"]["columns"][1])
    stored = np.zeros(len(sensors), [*((name, SENSOR[name]) for name in SENSOR.names), ("covariance", "<f4", PLACES)])
    for name in SENSOR.names:
        stored[name] = sensors[name]
    rows = arrays["covariances"][arrays["pieces"]["first_cell"][1] :].reshape(-1, columns)
    stored["covariance"][:, [*range(columns - 1), -1]] = rows[sensors["place"]]
    state = pipeline.bank.state
    bank.load(msgpack.encode(replace(state, pieces=Roll(state.pieces.count, state.pieces.numbers))))
    bank.adopt("sensors", stored)
    assert rows.any()
    assert bank.arrays()["covariances"].tobytes() == arrays["covariances"].tobytes()


def test_a_series_alone_in_its_building_has_peers_in_the_others():
    rng = random.Random(3)
    items = [
        message(MONDAY + t, f"campus/{building}/intake/meter", {"x1": rng.gauss(50, 1) + 30 * (t >= 4 * DAY)})
        for t in range(0, int(4 * DAY + 2 * HOUR), int(10 * MINUTE))
        for building in "abc"
    ]
    assert bands(run_online(items))["peers"][-1] > 1


def test_faults_of_equipment_are_planted_only_where_a_virtual_sensor_could_show_them():
    times = np.arange(0, 200 * DAY, 30 * MINUTE)
    values, slots = np.sin(times / DAY * 2 * np.pi), times / HOUR % 24

    def small_lasting_shifts(tolerance):
        planted = plant(times, values, slots, np.full(len(times), tolerance), 0.0, np.random.default_rng(0))
        shifts = [(planted.values - values)[planted.fault == n] for n in range(len(planted.kinds))]
        return sum(len(each) > 12 and np.ptp(each) < 1e-6 and abs(each[0]) < 1 for each in shifts)

    assert small_lasting_shifts(0.05) > 0 == small_lasting_shifts(0.0)


def test_points_that_are_sent_one_by_one_explain_each_other_too():
    items = [
        message(each.received, RIG, {key: value})
        for each in rig(cause=12, hours=1)
        for key, value in json.loads(each.payload).items()
    ]
    assert not run_online(items).incidents


@pytest.mark.slow
def test_a_point_that_leaves_its_input_within_its_usual_range_is_a_task_once_that_lasts(tmp_path):
    with closing(Engine(Settings(data_dir=tmp_path, timezone="UTC"))) as engine:
        told = [each for step in replay(engine, rig(effect=2.5, hours=12)) for each in step.output.incidents]
    told = [each for each in told if each.updated_at > MONDAY + CHANGE]
    assert told[0].risk == "medium"
    assert "virtual_sensor" in {each.detector for each in told[0].evidence}
