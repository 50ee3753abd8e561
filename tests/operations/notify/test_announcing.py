import random

import pytest
from msgspec import json

from quadwatch.domain.commands import EndReplay
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.metrics import Metrics
from quadwatch.operations.notify import notices, notifier
from quadwatch.operations.notify.announcer import Announcer
from quadwatch.runtime.error_boundary import ErrorBoundary
from support.desk import receivers
from support.traffic import message

OVEN, KILN = "campus/alder/101/oven", "campus/alder/101/kiln"
HOOKS = {"webhook": "http://127.0.0.1:9", "alertmanager": "http://127.0.0.1:9"}


@pytest.fixture
def one_incident(desk, monkeypatch):
    """As in a storm, a building's conditions share an incident."""
    monkeypatch.setattr("quadwatch.incidents.grouping.BUILDING_STORM", 0)
    yield
    assert desk.db.execute("SELECT count(*) FROM incidents").fetchone() == (1,)


def attributes(alert):
    return sorted(piece["attribute"] for piece in alert["evidence"])


def test_readings_of_many_open_incidents_reach_the_broker_at_a_bounded_pace(desk, monkeypatch):
    for name in ("BUILDING_STORM", "SITE_STORM", "GREAT_STORM"):
        monkeypatch.setattr(f"quadwatch.incidents.grouping.{name}", 1_000)
    ovens = [f"campus/b{number}/1/oven" for number in range(100)]
    desk.start(**HOOKS, **receivers()).send(*(message(desk.now, oven, {"heat": 60}) for oven in ovens))
    assert len(desk.open()) == len(ovens)
    desk.take()
    for second in range(65):
        desk.now += 1
        desk.send(*(message(desk.now, oven, {"heat": 60.5 + second % 2 / 10}) for oven in ovens))
    sent = desk.take()
    assert 0 < len(sent) <= 5 * notifier.REFRESHED_AT_ONCE
    desk.wait(3 * MINUTE, step=1)
    latest = dict(sent + desk.take())
    assert {topic.partition("/")[0] for topic in latest} == {"active"}
    assert [state["evidence"][0]["latest"] for state in latest.values()] == [60.5] * len(ovens)


def test_while_the_broker_is_away_only_an_incident_s_latest_state_waits(desk):
    desk.start()
    for minute in range(10):
        desk.hear(OVEN, heat=60 + minute / 10)
        desk.wait(MINUTE)
    [(_, state)] = desk.take("mqtt", "active/%")
    assert state["evidence"][0]["latest"] == 60.9


def test_alertmanager_s_reminders_follow_the_readings_under_the_same_labels(desk):
    desk.start(**HOOKS).hear(OVEN, heat=60)
    [(_, [first])] = desk.take("alertmanager-1")
    desk.hear(OVEN, heat=60.5)
    desk.wait(2 * MINUTE)
    [[again]] = map(json.decode, desk.notifier.receivers.of_alerts[0].reminders(notices.firing(desk.db)))
    assert again["labels"] == first["labels"] | {"building": "alder", "category": "equipment"} == first["labels"]
    assert "60.5" in again["annotations"]["summary"]


def test_a_silence_on_one_attribute_leaves_the_device_s_others_alone(desk):
    desk.start().silence(device=OVEN, attribute="heat_top")
    desk.hear(OVEN, heat_top=99)
    assert desk.alerts() == []
    desk.hear(OVEN, heat_low=60)  # the tracker takes it for the same event, and gives it no revision
    assert list(map(attributes, desk.alerts())) == [["heat_low"]]


def test_a_second_series_is_news_if_the_first_was_silenced_in_an_announced_incident(desk, one_incident):
    desk.start().silence(attribute="heat_top")
    desk.hear(KILN, heat=60)
    desk.hear(OVEN, heat_top=99)
    desk.wait(MINUTE)
    desk.hear(OVEN, heat_low=60)
    first, second = desk.alerts()
    assert (second["id"], attributes(second)) == (first["id"], ["heat", "heat_low"])
    assert second["revision"] > first["revision"]


def test_a_condition_that_was_told_before_its_silence_is_not_told_again_after_it(desk, one_incident):
    desk.start(**receivers()).hear(OVEN, heat=99)
    desk.hear(KILN, heat=60)
    desk.wait(MINUTE)
    desk.take()
    desk.silence(device=OVEN, ends_at=desk.now + HOUR)
    desk.hear(KILN, heat=60.1)
    desk.wait(2 * HOUR)
    assert desk.alerts() == desk.notifications() == []


def test_silencing_the_high_part_ends_the_page_in_alertmanager_and_a_webhook_still_hears_of_the_end(desk, one_incident):
    desk.start(**HOOKS).hear(OVEN, heat=99)
    desk.hear(KILN, damp=99)
    desk.take()
    desk.silence(device=OVEN)
    assert [["endsAt" in alert for alert in alerts] for _, alerts in desk.take("alertmanager-1")] == [[True]]
    desk.send(EndReplay(desk.now, "gateway"))
    assert [alert["status"] for _, alert in desk.take("webhook-1")] == ["resolved"]


def test_no_one_hears_of_a_replay_s_incident_whatever_its_readings_or_the_silences_do(desk):
    desk.start(**HOOKS, **receivers("desk"), routes=[{"to": "desk", "digest": "13:00"}])
    hook = desk.engine.hooks.pop()  # a replay has no notifier
    desk.hear(OVEN, heat=99, damp=99)
    desk.engine.hooks.append(hook)
    desk.silence(device=KILN, ends_at=desk.now + MINUTE)
    desk.hear(OVEN, heat=98)
    desk.wait(5 * MINUTE)
    desk.send(EndReplay(desk.now, "gateway"))
    desk.wait(DAY, step=HOUR)
    assert desk.take() == []


def test_an_incident_that_the_notifier_failed_on_still_reaches_its_receivers(desk, monkeypatch):
    desk.start(**receivers())
    boundary = ErrorBoundary(Metrics().service_failures)
    desk.engine.hooks[-1] = boundary.hook("notifier", desk.notifier.record, instead=notifier.announce_regardless)
    with monkeypatch.context() as patch:
        patch.setattr(Announcer, "tell", lambda *_: 1 / 0)
        desk.handle([message(desk.now, OVEN, {"heat": 99})])
    desk.wait(1)
    assert (len(desk.alerts()), desk.notifications()) == (1, [("default", "Act now")])


@pytest.mark.sampled(4)
@pytest.mark.parametrize("seed", range(12))
def test_whatever_happens_nothing_silenced_is_told_nothing_else_is_lost_and_all_ends(desk, monkeypatch, seed):
    monkeypatch.setattr("quadwatch.incidents.grouping.BUILDING_STORM", seed % 3)
    rng, silenced, heard, leases, hooked = random.Random(seed), set(), [], set(), {}
    devices = [f"campus/alder/{room}/{name}" for room in (1, 2) for name in ("oven", "kiln")]

    def collect():
        for alert in desk.alerts():
            assert alert["status"] == "resolved" or not silenced & set(alert["devices"])
            heard.append(alert)
        for _, alerts in desk.take("alertmanager-1"):
            for alert in alerts:
                (leases.discard if "endsAt" in alert else leases.add)(str(alert["labels"]))
        hooked.update((alert["id"], alert["status"]) for _, alert in desk.take("webhook-1"))

    desk.start(**HOOKS, **receivers())
    for _ in range(60):
        device, chance = rng.choice(devices), rng.random()
        if chance < 0.55:
            desk.hear(device, **{rng.choice(["heat", "heat_top", "damp"]): rng.choice([1, 60, 61, 500])})
        elif chance < 0.75:
            silenced ^= {device}
            desk.silence(device, device=device) if device in silenced else desk.end_silence(device)
        elif chance < 0.97:
            desk.wait(rng.choice([1, 6]) * MINUTE)
        else:
            desk.start(**HOOKS, **receivers())
        collect()
    while silenced:
        desk.end_silence(silenced.pop())
        collect()
    desk.wait(2 * MINUTE)
    collect()
    for incident in desk.open():
        told = {device for alert in heard if alert["id"] == incident.id for device in alert["devices"]}
        assert {each.devices[0] for each in incident.conditions if not each.is_over} <= told
    desk.send(EndReplay(desk.now, "gateway"))
    desk.send(EndReplay(desk.now, "gateway"))
    collect()
    firing = [(alert["id"], alert["revision"]) for alert in heard if alert["status"] == "firing"]
    assert len(set(firing)) == len(firing) > 0
    still_open = {each.id for each in desk.open()}
    assert {alert["id"] for alert in heard if alert["status"] == "resolved"} | still_open == {
        name for name, _ in firing
    }
    assert (leases, set(hooked.values()) - {"resolved"}) == (set(), set())
    notifications = desk.take("apprise %")
    assert {each["incident"] for _, each in notifications} == {
        e["incident"] for _, e in notifications if e["tone"] == "success"
    }
