"""What an operator does covers the conditions that they saw."""

import pytest

from quadwatch.domain.commands import Acknowledge
from quadwatch.domain.times import HOUR, MINUTE
from quadwatch.operations.notify import acknowledgements
from quadwatch.operations.verdicts.service import verdict_on
from support.desk import receivers

ONE, TWO = "campus/alder/101/fan", "campus/alder/101/pump"
ESCALATING = receivers("manager") | {"routes": [{"to": "default", "escalate_to": "manager", "escalate_after": "5m"}]}


def test_a_verdict_leaves_what_joined_after_its_revision(desk):
    desk.start().hear(ONE, fault=True)
    (seen,) = desk.open()
    desk.hear(TWO, fault=True)
    assert [each.devices for each in desk.open()] == [(ONE, TWO)]
    desk.send(verdict_on(desk.db, seen.id, False, "ada", "", desk.now, seen.revision))
    assert [each.devices for each in desk.open()] == [(TWO,)]


def test_an_incident_s_silence_hides_no_neighbour_and_outlasts_the_incident(desk):
    desk.start().hear(ONE, tamper=True)
    desk.silence(incident=desk.open()[0].id)
    desk.take()
    desk.hear(TWO, tamper=True)
    assert [alert["devices"] for alert in desk.alerts()] == [[TWO]]
    desk.send(verdict_on(desk.db, desk.open()[0].id, True, "ada", "", desk.now))
    desk.hear(TWO, tamper=False)
    desk.wait(HOUR)
    assert not [alert for alert in desk.alerts() if alert["status"] == "firing"]


def test_what_joins_an_acknowledged_incident_escalates(desk):
    desk.start(**ESCALATING).hear(ONE, tamper=True)
    (seen,) = desk.open()
    desk.acknowledge(seen)
    desk.wait(10 * MINUTE)
    desk.hear(TWO, tamper=True)
    desk.send(Acknowledge(desk.now, "bo", seen.id, "high", seen=desk.open()[0].seen(seen.revision)))
    assert acknowledgements.of(desk.db, desk.open()[0]) is None
    desk.wait(10 * MINUTE)
    assert [title for to, title in desk.notifications() if to == "manager"] == ["Unanswered, act now"]


@pytest.mark.parametrize(("is_acknowledged", "pause", "pages"), [(False, 5, 1), (True, 5, 2), (False, 2 * MINUTE, 2)])
def test_a_danger_that_returns_is_new_unless_it_only_bounced(desk, is_acknowledged, pause, pages):
    desk.start().hear(ONE, smoke=True)
    if is_acknowledged:
        desk.acknowledge(desk.open()[0])
    desk.hear(ONE, smoke=False)
    desk.wait(pause)
    desk.hear(ONE, smoke=True)
    assert len({alert["id"] for alert in desk.alerts() if alert["status"] == "firing"}) == pages


def test_the_end_of_a_silence_tells_only_what_holds(desk):
    desk.start().silence(device=ONE)
    desk.hear(ONE, fault=True)
    desk.hear(ONE, fault=False)
    desk.wait(MINUTE)
    desk.end_silence()
    desk.wait(MINUTE)
    assert desk.alerts() == []
    desk.hear(ONE, fault=True)
    assert [alert["status"] for alert in desk.alerts()] == ["firing"]


def test_a_neighbour_s_resolution_does_not_wait_for_a_silenced_room(desk):
    desk.start(**receivers()).silence(device=ONE)
    desk.hear(ONE, tamper=True)
    desk.hear(TWO, tamper=True)
    desk.hear(TWO, tamper=False)
    desk.wait(10 * MINUTE)
    told = [(alert["status"], alert["devices"], alert["resolution"]) for alert in desk.alerts()]
    assert told == [("firing", [TWO], None), ("resolved", [TWO], "back to normal")]
    desk.end_silence()
    assert [alert["devices"] for alert in desk.alerts()] == [[ONE]]


@pytest.mark.parametrize(
    "routes", [[], [{"building": "elm", "to": "manager"}], [{"building": "elm", "to": "default"}] * 2]
)
def test_an_escalation_outlasts_any_change_of_the_routes(desk, routes):
    desk.start(**ESCALATING).hear(ONE, smoke=True)
    desk.start(**ESCALATING | {"routes": routes}).wait(6 * MINUTE)
    assert desk.notifications() == [("default", "Act now"), ("manager", "Unanswered, act now")]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_an_escalation_keeps_its_wait_when_the_clock_is_set_back(desk, is_stopped):
    desk.start(**ESCALATING).hear(ONE, smoke=True)
    desk.time = lambda: desk.now - 3 * HOUR
    if is_stopped:
        desk.start(**ESCALATING)
    desk.wait(4 * MINUTE)
    assert len(desk.notifications()) == 1
    desk.wait(3 * MINUTE)
    assert desk.notifications() == [("manager", "Unanswered, act now")]


def test_the_worst_reading_and_worsening_follow_the_page_limit(desk):
    limits = [{"attribute": "t", "max": -15, "risk": "medium"}, {"attribute": "t", "max": -5}]
    desk.start(hard_limits=limits)
    for value in (-6, -4, -1, -6):
        desk.hear(ONE, t=value)
    assert [alert["evidence"][0]["worst"] for alert in desk.alerts()] == [-6, -4, -1]
    assert desk.open()[0].evidence[0].worst == -1
