"""One incident is one alert at a pager. Real Apprise, against stand-ins on loopback."""

import json

import pytest
from msgspec import json as fast_json

from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.operations.notify import notifications
from quadwatch.operations.notify.channel import Channel
from quadwatch.operations.notify.receiver import Undelivered
from quadwatch.operations.reports.enclosures import Enclosures
from support.pagers import Jira, Opsgenie, PagerDuty, Splunk

OVEN, KILN = "campus/alder/101/oven-with-a-name-that-fills-a-short-title", "campus/birch/102/kiln"
CONSOLE = "https://qw.example"


@pytest.fixture(params=[PagerDuty, Splunk, Opsgenie, Jira])
def pager(request, monkeypatch):
    monkeypatch.setattr("apprise.URLBase.throttle", lambda *_, **__: None)
    with request.param(monkeypatch) as running:
        yield running


def send(desk, pager, payload):
    """By a new channel each time, as after a restart."""
    settings = desk.engine.settings
    Channel("default", pager.url, settings, Enclosures(settings)).send(payload)


def deliver(desk, pager):
    for _, notification in desk.take("apprise %"):
        send(desk, pager, json.dumps(notification).encode())


def test_reminders_update_an_alert_and_its_resolution_closes_no_other(desk, pager):
    desk.start(notify=pager.url, console_url=CONSOLE, routes=[{"to": "default", "remind_every": "10m"}])
    desk.hear(OVEN, heat=99)
    desk.hear(KILN, heat=77)
    desk.wait(11 * MINUTE)
    deliver(desk, pager)
    oven, kiln = pager.alerts
    assert [(alert["urgency"], len(alert["texts"])) for alert in pager.alerts] == [(pager.urgencies[0], 2)] * 2
    assert "99" in oven["texts"][0] and CONSOLE in oven["texts"][0] and "Still open" in oven["texts"][1]
    desk.hear(OVEN, heat=20)
    desk.wait(2 * HOUR, step=20 * MINUTE)
    deliver(desk, pager)
    assert (pager.alerts, pager.open()) == ([oven, kiln], [kiln])


def test_a_task_that_becomes_a_page_is_raised(desk, pager):
    limits = [{"attribute": "heat", "max": 50, "risk": "medium"}, {"attribute": "heat", "max": 90}]
    desk.start(notify=pager.url, notify_risk="medium", hard_limits=limits)
    for heat, urgency in ((60, pager.urgencies[1]), (99, pager.urgencies[0])):
        desk.hear(KILN, heat=heat)
        deliver(desk, pager)
        assert [alert["urgency"] for alert in pager.alerts] == [urgency]


def test_each_digest_arrives_by_itself_at_the_lowest_urgency(desk, pager):
    desk.start(notify=pager.url, routes=[{"to": "default", "digest": "07:30"}])
    for device in (OVEN, KILN):
        desk.hear(device, damp=99)
        desk.wait(DAY, step=4 * HOUR)
    deliver(desk, pager)
    assert [(alert["urgency"], alert["texts"][0][:6]) for alert in pager.alerts] == [(pager.urgencies[2], "Digest")] * 2


def test_a_resolution_that_is_not_taken_does_not_count_as_delivered(desk, pager):
    desk.start(notify=pager.url).hear(KILN, heat=99)
    pager.outage = True
    with pytest.raises(Undelivered, match="503") as failure:
        send(desk, pager, fast_json.encode(notifications.of_resolution(desk.open()[0], "hot", desk.engine.settings)))
    assert not failure.value.is_final


def test_two_sites_with_the_same_topics_keep_their_alerts_apart(desk, pager):
    desk.start(notify=pager.url).hear(KILN, heat=99)
    [(_, page)] = desk.take("apprise %")
    for site in ("north", "south", "south"):
        send(desk.start(notify=pager.url, site_name=site), pager, json.dumps(page).encode())
    assert [alert["key"] for alert in pager.alerts] == [
        f"quadwatch-{s}-{page['fingerprint']}" for s in ("north", "south")
    ]


def test_an_alert_from_before_fingerprints_is_closed_under_its_old_key(desk, monkeypatch):
    with PagerDuty(monkeypatch) as pager:
        desk.start(notify=pager.url).hear(KILN, heat=99)
        [incident], _ = desk.open(), desk.take()
        desk.db.execute("UPDATE pagings SET body = CAST(json_remove(CAST(body AS TEXT), '$.fingerprint') AS BLOB)")
        pager.alerts.append({"key": f"quadwatch/{incident.id}", "is_open": True})
        desk.hear(KILN, heat=20)
        desk.wait(2 * HOUR, step=20 * MINUTE)
        deliver(desk, pager)
    assert not pager.open()


def test_a_priority_in_the_url_is_kept(desk, monkeypatch):
    with Opsgenie(monkeypatch) as pager:
        pager.url += "?priority=2"
        desk.start(notify=pager.url).hear(KILN, heat=99)
        deliver(desk, pager)
    assert [alert["urgency"] for alert in pager.alerts] == ["P2"]
