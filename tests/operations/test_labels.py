import json
import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadwatch.detect.labels import defence, sensor
from quadwatch.detect.labels.trees import class_shares
from quadwatch.domain.commands import ForgetDevice, RevokeLabels
from quadwatch.domain.events import Entry, Tick
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.domain.verdicts import GiveVerdict, RevokeVerdicts, Verdict
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.operations.verdicts.reviewer import Spreading
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from support.rooms import ZONE, activity, honest_days, label, reading
from support.traffic import MONDAY, message, opened, run_online

NIGHT = MONDAY + 6 * DAY + 3 * HOUR
NOON = MONDAY + 6 * DAY + 12 * HOUR


class Run:
    def __init__(self, items=(), **changes):
        settings = Settings(timezone="UTC", **changes)
        self.decoder, self.pipeline = Decoder(settings), Pipeline(settings, {}.__getitem__, [Spreading()])
        self.defence, self.incidents, self.publications = self.pipeline.detectors.labels, [], []
        self.first = self.hear(items)

    def hear(self, items):
        """Whether each label was held back."""
        events = [e for item in items for e in (self.decoder.decode(item) if isinstance(item, Message) else [item])]
        output = self.pipeline.process(events)
        assert not self.pipeline.detectors.failures
        self.incidents += [incident for incident in output.incidents if incident.kind == "poisoning"]
        self.publications += output.publications
        rows = [row for event in output.events if type(event) is Entry for row in event.rows]
        return [row.risk != "low" for row in rows if row.attribute == "activity"]

    def published(self, last_level):
        return [json.loads(p.payload or "null") for p in self.publications if p.topic == f"zones/{ZONE}/{last_level}"]

    @property
    def sensor(self):
        return self.defence.state.rooms[ZONE].sensor


def learned(until=NOON, doing="empty", **changes):
    """A room that has learned for six days, and is now doing this."""
    run = Run([*honest_days((until - MONDAY) / DAY), reading(until, doing)], **changes)
    run.publications.clear()
    return run


def given_by_ada(verdict):
    return GiveVerdict(verdict.time, "ada", verdict)


def burst(principals, said="party", start=NOON, **options):
    return [label(start + 1 + number, name, said, **options) for number, name in enumerate(principals)]


def test_honest_labels_pass_and_are_published_again():
    run = Run(honest_days(8))
    assert len(run.first) > 200 and sum(run.first) <= 1 and not run.incidents
    vetted = run.published("labels")
    assert len(vetted) > 200
    assert {"zone": ZONE, "device": f"{ZONE}/phone", "principal_bound": False}.items() <= vetted[0].items()


@pytest.mark.parametrize("words", [{}, {"empty": "Zzz", "study": "leer", "party": "a/b #"}])
def test_the_sensor_says_what_the_room_does_whatever_the_words(words):
    run = Run(honest_days(6, words=words))
    for number, doing in enumerate(["party", "study", "empty"]):
        time = MONDAY + 6 * DAY + (10 + number) * HOUR
        run.hear([reading(time, doing), Tick(time + 6 * MINUTE)])
        news = run.published("activity")[-1]
        assert (news["activity"], news["occupied"]) == (words.get(doing, doing).lower(), doing != "empty")


def test_the_settings_can_name_the_empty_room():
    run = learned(doing="study", vacant_activities="Empty, STUDY")
    run.hear([Tick(NOON + 2 * HOUR)])
    assert not run.defence.state.rooms[ZONE].occupied


@pytest.mark.parametrize(
    ("principal", "time", "said"), [("eve", NOON, "party"), ("ann", NOON, "party"), ("ann", NIGHT, "study")]
)
def test_one_lie_is_held_back_and_pages_no_one(principal, time, said):
    run = learned(time)
    examples = len(run.sensor.examples)
    assert run.hear(burst([principal], said, time)) == [True]
    assert len(run.sensor.examples) == examples and not run.published("labels") and not run.incidents
    assert run.published("held")[0]["expected"] == "empty"


def test_an_honest_newcomer_passes_even_during_a_campaign():
    run = learned()
    assert all(run.hear(burst([f"made-up-{n}" for n in range(30)])))
    assert run.hear([label(NOON + 60, "newcomer", "empty")]) == [False]
    assert run.published("labels")[-1]["principal"] == "newcomer"


@pytest.mark.parametrize("principal", ["eve", "ann"])
def test_a_campaign_is_one_incident_that_names_its_author_and_ends(principal):
    run = learned()
    assert all(run.hear(burst([principal] * 20)))
    [incident] = opened(run.incidents)
    assert (incident.risk, incident.principal, incident.bound) == ("high", principal, False)
    assert principal in incident.summary and "Anyone can send any name" in incident.summary
    run.hear([reading(NOON + 20 * HOUR, "empty"), *burst([principal] * 5, start=NOON + 20 * HOUR)])
    assert len(opened(run.incidents)) == 1
    run.hear(honest_days(2, NOON + 21 * HOUR))
    assert run.incidents[-1].status == "resolved"


@pytest.mark.parametrize("each", [1, 5])
def test_made_up_names_are_one_incident(each):
    run = learned()
    assert all(run.hear(burst([f"made-up-{n}" for n in range(40) for _ in range(each)])))
    assert [incident.risk for incident in opened(run.incidents)] == ["high"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("name", [lambda n: f"made-up-{n}", lambda n: f"made-up-{n % 30}", lambda _: "ann"])
def test_numbers_do_not_outvote_the_room(name):
    """For three days, twenty false labels for each honest one, a few of them true to win trust."""
    run, rng = learned(), random.Random(1)
    wrong = {"empty": "study", "study": "party", "party": "empty"}
    times = [NOON + 2 * MINUTE * step + 40 for step in range(3 * 720)]
    lies = [label(t, name(n), activity(t) if rng.random() < 0.1 else wrong[activity(t)]) for n, t in enumerate(times)]
    run.hear(sorted([*honest_days(3, NOON), *lies], key=lambda m: m.received))
    for number, doing in enumerate(wrong):
        time = NOON + 3 * DAY + number * HOUR
        run.hear([reading(time, doing), Tick(time + 6 * MINUTE)])
        assert run.published("activity")[-1]["activity"] == doing


def test_lies_from_a_rooms_first_day_are_dropped_once_strangers_are_found_out():
    lies = [label(MONDAY + hour * HOUR + 70, f"made-up-{hour}", "party") for hour in range(1, 6)]
    run = Run([*sorted([*honest_days(6.5), *lies], key=lambda m: m.received), reading(NOON, "empty")])
    assert "made-up-1" in {example.principal for example in run.sensor.examples}
    run.hear(burst([f"made-up-{n}" for n in range(10, 15)]))
    assert {example.principal for example in run.sensor.examples} == {"ann", "bo"}


def test_a_flood_of_true_labels_is_one_vote():
    run = learned()
    examples = len(run.sensor.examples)
    run.hear([label(NOON + 300 + n / 2, f"made-up-{n}", "empty") for n in range(200)])
    assert len(run.sensor.examples) == examples + 1
    assert len(run.published("labels")) <= defence.MAX_SAY


def test_a_forged_name_does_not_touch_the_login_of_that_name():
    run = learned(rules=[{"topic": "site/+/+/{principal}/feedback"}])
    run.hear(
        [message(NOON + n, f"{ZONE}/mallory/feedback", {"principal": "ann", "activity": "party"}) for n in range(9)]
    )
    [incident] = opened(run.incidents)
    assert (incident.principal, incident.bound) == ("mallory", True) and "the login mallory" in incident.summary


def test_a_late_label_is_neither_blamed_nor_learned():
    run = learned()
    examples = len(run.sensor.examples)
    late = {"principal": "ann", "activity": "party", "timestamp": NOON - 2 * HOUR}
    assert run.hear([message(NOON + 1, f"{ZONE}/phone/feedback", late)]) == [False]
    assert len(run.sensor.examples) == examples and not run.published("labels")


def test_a_known_author_can_teach_a_new_activity_but_not_in_an_empty_room():
    run = learned()
    assert run.hear(burst(["ann"], "concert")) == [True]
    run.hear([message(NOON + HOUR, f"{ZONE}/air", {"co2": 800, "noise": 95})])
    assert run.hear(burst(["eve", "bo"], "concert", NOON + HOUR)) == [True, False]
    assert "concert" in run.sensor.activities


def test_strange_readings_at_night_do_not_excuse_a_rare_activity_in_an_empty_room():
    run, night = learned(), NOON + 15 * HOUR
    run.hear([message(night, f"{ZONE}/air", {"co2": 380, "noise": 20})])
    assert run.hear(burst(["ann"], "concert", night)) == [True]
    run.hear([message(night + HOUR, f"{ZONE}/air", {"co2": 1400, "noise": 95})])
    assert run.hear(burst(["bo"], "concert", night + HOUR)) == [False]


def test_revoking_a_principal_leaves_nothing_of_their_labels():
    history = honest_days(0.9)  # all are learned at first
    without = Run([m for m in history if b"ann" not in m.payload or m is history[1]])
    revoked = Run(history)
    for run in (without, revoked):
        run.hear([RevokeLabels(MONDAY + DAY, "ada", "ann")])
    assert revoked.sensor.examples == without.sensor.examples
    assert {example.principal for example in revoked.sensor.examples} == {"bo"}
    assert revoked.publications[-1].topic == "labels/revoked"


def test_a_sensor_left_without_examples_withdraws_its_word():
    run = learned()
    run.hear([*(RevokeLabels(NOON, "ada", name) for name in ("ann", "bo")), Tick(NOON + 600)])
    assert run.published("activity")[-1] is None and not run.sensor.examples
    assert run.hear(burst(["ann"], start=NOON + 700)) == [False]


def test_a_false_verdict_releases_the_labels_until_it_is_revoked():
    run = learned()
    run.hear(burst(["ann"] * 6))
    examples, [incident] = list(run.sensor.examples), opened(run.incidents)
    run.hear([given_by_ada(Verdict.on(incident, False, "ada", NOON + 60))])
    assert len(run.sensor.examples) == len(examples) + 6 and run.incidents[-1].status == "resolved"
    run.hear([RevokeVerdicts(NOON + 70, "bea", "ada", (incident.id,))])
    assert run.sensor.examples == examples


def test_a_restart_changes_nothing():
    straight, restarted = learned(), Run()
    restarted.defence.load(straight.defence.dump())
    restarted.pipeline.load(straight.pipeline.dump())
    later = [*burst(["eve"] * 4), *honest_days(1, NOON + 600)]
    assert straight.hear(later) == restarted.hear(later)
    assert straight.defence.dump() == restarted.defence.dump()


def test_a_sensor_may_be_added_or_replaced():
    run = learned()
    run.hear([message(NOON + 1, f"{ZONE}/door", {"open": True, "battery": 80})])
    assert list(run.sensor.channels[f"{ZONE}/door"]) == ["open"]
    assert run.hear(burst(["ann"], start=NOON + 2)) == [True]
    run.hear([ForgetDevice(NOON + 9, "ada", f"{ZONE}/door")])
    assert list(run.sensor.channels) == [f"{ZONE}/air"]
    run.hear([ForgetDevice(NOON + 9, "ada", f"{ZONE}/air")])
    assert not run.defence.state.rooms and run.published("activity")[-1] is None


def test_made_up_zones_and_names_displace_only_each_other(monkeypatch):
    monkeypatch.setattr(defence, "MAX_ROOMS", 5)
    monkeypatch.setattr(defence, "MAX_AUTHORS", 20)
    monkeypatch.setattr(sensor, "MAX_EXAMPLES", 80)
    run = learned()
    run.hear([label(NOON + n, f"made-up-{n}", "party", f"site/elm/x{n}") for n in range(100)])
    state = run.defence.state
    assert len(state.rooms) == 5 and len(state.authors) <= 20 and "claim ann" in state.authors
    assert len(run.sensor.examples) == 80 and len(run.sensor.activities) == 3


def test_a_zone_without_labels_keeps_nothing():
    assert not Run([reading(MONDAY + 600 * n) for n in range(50)]).defence.state.rooms


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.text(max_size=100), st.text(min_size=1), st.floats(-1e300, 1e300)), min_size=25, max_size=40)
)
def test_any_labels_and_readings_are_survived(steps):
    run = Run()
    for number, (principal, said, value) in enumerate(steps):
        time = MONDAY + number * 2 * HOUR
        run.hear([message(time, f"{ZONE}/air", {f"x{number % 30}": value}), label(time + 1, principal, said)])
    run.defence.load(run.defence.dump())
    assert all(0 <= each["score"] <= 1 for each in run.published("labels") + run.published("held"))


def test_the_trees_find_the_feature_that_matters():
    rng = np.random.default_rng(1)
    columns = rng.random((8, 300), np.float32)
    classes, weights = (columns[3] > 0.5).astype(np.int64), np.ones(300, np.float32)
    columns = np.frombuffer(columns.tobytes(), np.float32).reshape(8, 300)
    questions = rng.random((100, 8), np.float32)
    shares = np.array([class_shares(columns, classes, weights, question, 12, 1.0) for question in questions])
    assert np.allclose(shares.sum(axis=1), 1)
    assert np.mean(shares.argmax(axis=1) == (questions[:, 3] > 0.5)) >= 0.93


def sparse_room(word_at):
    """Six days with a label every working hour. `word_at` gives the activity by day and hour."""
    messages = []
    for day, hour in product(range(6), range(24)):
        time, doing = MONDAY + day * DAY + hour * HOUR, word_at(day, hour)
        messages.append(reading(time, doing or "empty"))
        messages += [label(time + 30, "ann", doing)] if doing else []
    return messages


def test_a_room_that_is_seldom_used_has_odd_hours_too():
    days = sparse_room(lambda day, hour: ("study" if hour == 10 + day % 2 else "empty") if 8 <= hour < 19 else None)
    night = MONDAY + 6 * DAY + 3 * HOUR
    lie = [message(night, f"{ZONE}/air", {"co2": 500, "noise": 35}), label(night + 30, "ann", "study")]
    held = run_online(days + lie).held_labels[-1]
    assert (held.timestamp[11:16], "expected only at other hours" in held.reason) == ("03:00", True)
