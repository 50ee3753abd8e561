import json
import time

import pytest

from quadwatch.operations.notify import deliveries
from support.console import Hook, Site
from support.processes import wait_for
from support.traffic import message

OVEN, KILN, CELLAR = "campus/alder/101/oven", "campus/alder/102/kiln", "campus/birch/1/cellar"


@pytest.fixture
def hook():
    with Hook() as running:
        yield running


def told(alerts):
    return [(alert["devices"][0], alert["status"]) for alert in alerts]


def test_a_webhook_hears_of_high_risk_and_of_its_end(tmp_path, broker, hook):
    url = hook.url.replace("//", "//ops:sesame@")
    with Site(broker, tmp_path / "data", webhook=[url], console_url="https://qw.example/") as site:
        site.incident(CELLAR, "damp")
        incident = site.incident(OVEN)
        site.resolve_all()
        site.incident(KILN)
        assert told(hook.wait(3)) == [(OVEN, "firing"), (OVEN, "resolved"), (KILN, "firing")]
    assert hook.bodies[0]["url"] == f"https://qw.example/#/incidents/{incident['id']}"
    assert hook.headers[1]["Idempotency-Key"] == f"{incident['id']}-2"
    assert hook.headers[0]["Authorization"] == "Basic b3BzOnNlc2FtZQ=="


def test_medium_risk_is_sent_when_asked_for(tmp_path, broker, hook):
    with Site(broker, tmp_path / "data", webhook=[hook.url], notify_risk="Medium") as site:
        site.incident(CELLAR, "damp")
        assert told(hook.wait(1)) == [(CELLAR, "firing")]


def test_a_hanging_receiver_delays_neither_another_nor_ingest(tmp_path, broker, peer, hook, monkeypatch):
    monkeypatch.setattr("quadwatch.operations.notify.receiver.TIMEOUT", 600)
    with Hook() as dead, Site(broker, tmp_path / "data", webhook=[dead.url, hook.url]) as site:
        dead.answers.clear()
        site.incident(OVEN)
        wait_for(lambda: dead.attempts)
        peer.publish(KILN, {"heat": 99})
        assert told(hook.wait(2)) == [(OVEN, "firing"), (KILN, "firing")]
        assert not dead.bodies
        assert not site.metric("notifications_total", receiver="webhook-1", result="failed")  # it still hangs


def test_alerts_wait_in_order_through_failures_and_a_restart(tmp_path, broker, hook, caplog):
    hook.code = 503
    with Site(broker, tmp_path / "data", webhook=[f"{hook.url}/s3cret"]) as site:
        site.incident(OVEN)
        site.resolve_all()
        wait_for(lambda: site.metric("notifications_total", receiver="webhook-1", result="failed") >= 2)
        status = site.get("/status")
    assert status["problems"] == ["webhook-1 is not taking alerts: answered 503 Service Unavailable."]
    assert status["receivers"][0]["waiting"] == 2
    assert "webhook-1" in caplog.text
    assert "s3cret" not in caplog.text + json.dumps(status)
    hook.code = 200
    with Site(broker, tmp_path / "data", webhook=[f"{hook.url}/corrected"]) as site:
        assert told(hook.wait(2)) == [(OVEN, "firing"), (OVEN, "resolved")]
        wait_for(lambda: site.metric("notifications_waiting", receiver="webhook-1") == 0)


def test_an_alert_that_is_refused_for_good_does_not_block_the_next(tmp_path, broker, hook):
    hook.code = 400
    with Site(broker, tmp_path / "data", webhook=[hook.url]) as site:
        site.incident(OVEN)
        wait_for(lambda: site.metric("notifications_total", receiver="webhook-1", result="dropped"))
        hook.code = 200
        site.incident(KILN)
        assert told(hook.wait(1)) == [(KILN, "firing")]


def test_past_the_cap_the_oldest_alerts_are_dropped_and_counted(tmp_path, broker, hook, monkeypatch):
    monkeypatch.setattr(deliveries, "MAX_WAITING", 1)
    hook.code = 503
    with Site(broker, tmp_path / "data", webhook=[hook.url]) as site:
        site.incident(OVEN)
        site.incident(KILN)
        wait_for(lambda: site.metric("notifications_total", receiver="webhook-1", result="dropped") == 1)
        attempts = hook.attempts
        wait_for(lambda: hook.attempts > attempts)  # one with the dropped alert may have been on its way
        hook.code = 200
        assert told(hook.wait(1)) == [(KILN, "firing")]


def test_replayed_incidents_are_never_delivered(tmp_path, broker, peer, hook):
    site = Site(broker, tmp_path / "data", webhook=[hook.url]).learn([message(time.time() - 60, OVEN, {"heat": 99})])
    with site:
        assert [incident["status"] for incident in site.get("/incidents", device=OVEN)] == ["resolved"]
        site.incident(KILN)
        assert told(hook.wait(1)) == told(wait_for(peer.alerts)) == [(KILN, "firing")]


def test_a_live_incident_that_a_replay_closes_is_resolved_for_those_who_heard(tmp_path, broker, hook):
    with Site(broker, tmp_path / "data", webhook=[hook.url]) as site:
        site.incident(OVEN)
        hook.wait(1)
        wait_for(lambda: site.metric("notifications_total", receiver="webhook-1", result="delivered"))
        wait_for(lambda: site.metric("notifications_waiting", receiver="webhook-1") == 0)
        now = site.pipeline.state.now
    with site.learn([message(now, KILN, {"heat": 1})]):
        assert told(hook.wait(2)) == [(OVEN, "firing"), (OVEN, "resolved")]


def test_a_silence_holds_notifications_until_it_ends_and_survives_a_restart(tmp_path, broker, peer, hook):
    with Site(broker, tmp_path / "data", webhook=[hook.url]) as site:
        silence = site.post("/silences", zone="campus/alder", seconds=3600, reason="new boiler")
    with site:
        held = site.incident(OVEN)
        site.incident(CELLAR)
        assert told(hook.wait(1)) == told(wait_for(peer.alerts)) == [(CELLAR, "firing")]
        assert (held["silence"]["author"], held["silence"]["reason"]) == ("ada", "new boiler")
        assert json.loads(dict(peer.received)[f"quadwatch/active/{held['id']}"])["silence"]["id"] == silence["id"]
        wait_for(lambda: site.metric("incidents_silenced", risk="high") == 1)

        site.api.delete(f"/silences/{silence['id']}").raise_for_status()
        wait_for(lambda: len(peer.alerts()) == 2)
        assert told(hook.wait(2)) == told(peer.alerts()) == [(CELLAR, "firing"), (OVEN, "firing")]
        wait_for(lambda: site.metric("incidents_silenced", risk="high") == 0)


def test_a_silence_runs_out_by_itself(tmp_path, broker, hook):
    with Site(broker, tmp_path / "data", webhook=[hook.url]) as site:
        site.post("/silences", device=OVEN, seconds=1, reason="cleaning")
        site.incident(OVEN)
        assert told(hook.wait(1)) == [(OVEN, "firing")]
        assert site.get("/silences") == []


def test_only_those_who_heard_of_a_silenced_incident_hear_of_its_end(tmp_path, broker, peer, hook):
    with Site(broker, tmp_path / "data", webhook=[hook.url]) as site:
        kind = site.incident(OVEN)["kind"]
        assert site.post("/silences", kind=kind, zone="campus/alder", seconds=3600, reason="known")["covers"] == 1
        unheard = site.incident(KILN)
        site.resolve_all()
        site.incident(CELLAR)
        expected = [(OVEN, "firing"), (OVEN, "resolved"), (CELLAR, "firing")]
        wait_for(lambda: len(peer.alerts()) >= 3)
        assert told(hook.wait(3)) == told(peer.alerts()) == expected
        assert dict(peer.received)[f"quadwatch/active/{unheard['id']}"] == b""
        assert site.get(f"/incidents/{unheard['id']}")["status"] == "resolved"


def test_alertmanager_is_reminded_of_open_incidents_after_a_restart(tmp_path, broker, hook):
    with Site(broker, tmp_path / "data") as site:
        incident = site.incident(OVEN)
        site.incident(CELLAR, "damp")
    with Site(broker, tmp_path / "data", alertmanager=[hook.url]):
        assert [alert["annotations"]["incident"] for alert in hook.wait(1)[0]] == [incident["id"]]


def test_the_test_alert_reports_each_receiver(tmp_path, broker, peer, hook):
    with Hook(404) as wrong, Site(broker, tmp_path / "data", webhook=[hook.url, wrong.url]) as site:
        attempts = json.loads(site.run("test-alert", "--json", expect=1).stdout)
        assert site.get("/incidents") == []
    assert [(each["receiver"], each["problem"]) for each in attempts] == [
        ("mqtt", None),
        ("webhook-1", None),
        ("webhook-2", "answered 404 Not Found"),
    ]
    assert [(alert["kind"], alert["status"]) for alert in hook.bodies] == [("test", "firing"), ("test", "resolved")]
    wait_for(lambda: [topic for topic, _ in peer.received].count("quadwatch/alerts/high/test") == 2)
