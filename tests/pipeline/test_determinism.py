"""The same input gives the same alerts, whatever the batch size and wherever a restart falls."""

import random
from contextlib import closing
from functools import cache
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadwatch.domain.events import Entry, TrainingEnded
from quadwatch.domain.models import RISK_JOB
from quadwatch.domain.times import DAY, HOUR
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.risk.training import examples
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.replay import replay
from quadwatch.settings import Settings
from support.models import office_model
from support.traffic import MONDAY, climate, merged, message, times


def eventful_week(days=6):
    def broken(time, body):
        day = (time - MONDAY) / DAY
        return None if 3.1 < day < 3.4 else body | {"co2": 5000} if 2.4 < day < 2.5 or 4.4 < day < 4.7 else body

    flood = [message(MONDAY + 5.2 * DAY + n / 2, "campus/alder/1/climate", {"co2": 440}) for n in range(200)]
    rooms = [climate(f"campus/alder/{room}/climate", days, 900) for room in (1, 2, 3)]
    return merged(*rooms, climate("campus/alder/4/climate", days, 900, change=broken), flood)


def outcome(steps):
    steps = list(steps)
    events = [event for step in steps for event in step.output.events]
    scores = [(row.score, row.risk) for event in events if isinstance(event, Entry) for row in event.rows]
    return [incident for step in steps for incident in step.output.incidents], scores


def replayed(folder, pieces, batch_size=2000):
    steps = []
    for piece in pieces:
        with closing(Engine(Settings(data_dir=folder, timezone="UTC"))) as engine:
            steps += replay(engine, piece, batch_size)
    return outcome(steps)


@pytest.mark.slow
def test_replays_agree_across_batch_sizes_and_restarts_with_training(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "MAX_COPIES", 30)
    monkeypatch.setattr(examples, "SYNTHETIC_SERIES", 20)
    monkeypatch.setattr(examples, "synthetic", cache(examples.synthetic.__wrapped__))  # or later tests would use it
    traffic = eventful_week()
    straight = replayed(tmp_path / "straight", [traffic])
    assert {(i.kind, i.model[:4]) for i in straight[0]} >= {("silent", "onli"), ("flood", "onli")}
    assert any(incident.model.startswith("dart") for incident in straight[0])

    assert replayed(tmp_path / "small", [traffic], batch_size=3) == straight
    cuts = [sum(m.received < MONDAY + day * DAY for m in traffic) for day in (0, 2.45, 3.3, 4.51, 5.2005, 9)]
    assert replayed(tmp_path / "restarted", [traffic[a:b] for a, b in pairwise(cuts)]) == straight


def test_a_crash_between_checkpoints_changes_nothing(tmp_path):
    traffic = [m for m in eventful_week() if m.received < MONDAY + 3.45 * DAY]
    results = []
    for name, cut in (("whole", 0), ("crashed", sum(m.received < MONDAY + 2.45 * DAY for m in traffic))):
        steps = []
        for piece in (traffic[:cut], traffic[cut:]):
            with closing(Engine(Settings(data_dir=tmp_path / name, timezone="UTC"))) as engine:
                steps.append(engine.process(piece))
                engine.commit(steps[-1])
        results.append(outcome(steps))
    assert results[0] == results[1] and results[0][0]


def in_batches(sizes):
    options = Settings(timezone="UTC")
    decoder, pipeline = Decoder(options), Pipeline(options, lambda _: office_model())
    events = merged(
        [TrainingEnded(MONDAY + 4 * DAY + HOUR, RISK_JOB, "dart-1", "")],
        (e for m in eventful_week() for e in decoder.decode(m)),
    )
    incidents, start = [], 0
    while start < len(events):
        incidents += pipeline.process(events[start : (start := start + sizes())]).incidents
    return incidents, {name: part.dump() for name, part in pipeline.parts.items()}, pipeline.bank.series.tobytes()


@pytest.fixture(scope="module")
def in_one_batch():
    return in_batches(lambda: 10**9)


@settings(max_examples=5)
@given(st.integers(0, 1000), st.sampled_from([2, 30, 700]))
def test_any_batching_gives_the_same_alerts_and_state(in_one_batch, seed, largest):
    rng = random.Random(seed)
    assert in_batches(lambda: rng.randint(1, largest)) == in_one_batch


def crowd(seed):
    """Rooms that speak within the same second, and after three days now and then do something odd."""
    rng, messages = random.Random(seed), []
    for time in times(3.5, HOUR):
        for number in rng.sample(range(12), 12):
            topic, body = f"campus/b{number % 3}/{number}/climate", {"temperature": rng.gauss(21, 0.2), "smoke": False}
            label = {"principal": "ann", "activity": "meeting"}
            oddities = [
                [(topic, body | {"temperature": 70})],
                [(topic, body | {"smoke": True})],
                [(topic, body | {"note": "word " * 99})],
                [(topic, body | {f"extra{rng.randrange(9)}": 1})],
                [(topic, body)] * 150,
                [(f"{topic}/set", {"mode": "off"}), (topic, body)],
                [(f"campus/b{number % 3}/{number}/phone/feedback", label), (topic, body)],
                [(f"campus/b0/new{rng.randrange(99)}/climate", body)],
                [(topic, "{broken")],
                [],
            ]
            said = rng.choice(oddities) if time > MONDAY + 3 * DAY and rng.random() < 0.4 else [(topic, body)]
            messages += [message(time + 1, *each) for each in said]
    return messages


@pytest.mark.sampled(1)
@pytest.mark.parametrize(("seed", "joint_method"), [(1, "off"), (2, "off"), (3, "off"), (4, "default")])
def test_entries_that_are_observed_together_give_what_they_give_one_by_one(tmp_path, seed, joint_method):
    limits, results = [{"attribute": "temperature", "max": 50}], []
    for name, batches in (("together", [crowd(seed)]), ("apart", [[each] for each in crowd(seed)])):
        options = Settings(data_dir=tmp_path / name, timezone="UTC", joint_method=joint_method, hard_limits=limits)
        with closing(Engine(options)) as engine:
            incidents, scores = outcome(map(engine.process, batches))
            assert not engine.pipeline.detectors.failures
            results.append((incidents, scores, {name: part.dump() for name, part in engine.pipeline.parts.items()}))
    assert results[0] == results[1]
    assert len({condition.kind for incident in incidents for condition in incident.conditions}) >= 5
