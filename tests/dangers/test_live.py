"""Dangers through a real broker, real receivers on loopback, and the API."""

import json
import sqlite3
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest

from quadwatch.ingest.mqtt import recall
from quadwatch.operations.notify import lifeline, stand_ins
from quadwatch.operations.notify.channel import Channel
from quadwatch.operations.notify.notifications import Enclosed
from quadwatch.operations.notify.receiver import Undelivered
from quadwatch.operations.notify.webhook import Webhook
from quadwatch.settings import Settings
from quadwatch.settings.spreadsheet import read
from support.console import Hook, Site
from support.processes import wait_for
from support.threaded import GatewayThread, stored_values

PUCK, DETECTOR = "campus/alder/101/puck", "campus/alder/101/detector"


def channel(hook):
    return hook.url.replace("http", "json")


def titles(hook):
    return [body["title"] for body in hook.bodies]


def test_a_retained_alarm_pages_once_and_so_does_one_that_began_while_the_gateway_was_away(broker, peer, tmp_path):
    def say(wet, retain=True):
        peer.client.publish(PUCK, f'{{"water_leak": {wet}}}', 0, retain).wait_for_publish()

    def pages_in_a_run(then=lambda: None):
        with GatewayThread(broker.url, tmp_path / "data") as live:
            time.sleep(recall.SETTLE_TIME + 2.5)
            then()
            return [each.summary for each in live.alerts if each.revision == 1]

    def dry(retain):
        say(0, retain)
        time.sleep(recall.SETTLE_TIME + 3)

    say(1)
    (first,) = pages_in_a_run(lambda: dry(retain=False))
    assert "may be stale" in first
    assert pages_in_a_run(lambda: (say(1), dry(retain=True)))[1:] == []
    assert pages_in_a_run() == []
    assert stored_values(tmp_path / "data") == [1, 0, 1, 0]
    say(1)
    with GatewayThread(broker.url, tmp_path / "data") as live:
        wait_for(lambda: any(each.is_active for each in live.ask(lambda: list(live.pipeline.tracker.conditions()))), 30)


@pytest.mark.parametrize(
    ("topic", "payload", "template"),
    [
        ("esp/binary_sensor/input/state", "ON", "{{ value }}"),
        ("tele/esp/SENSOR", '{"Time": "2026-03-02T10:00:00", "Switch1": "ON"}', "{{ value_json.Switch1 }}"),
    ],
)
def test_a_retained_alarm_pages_once_a_late_discovery_message_explains_it(
    broker, peer, tmp_path, topic, payload, template
):
    peer.client.publish(topic, payload, 1, True).wait_for_publish()
    with GatewayThread(broker.url, tmp_path / "data") as live:
        wait_for(lambda: live.ask(lambda: live.pipeline.inventory.retained()), 30)
        wait_for(lambda: live.ask(lambda: not live.pipeline.detectors.alarms.state.waiting), 30)
        assert live.alerts == []
        config = {"state_topic": topic, "value_template": template, "device_class": "smoke"}
        peer.client.publish("homeassistant/binary_sensor/n/config", json.dumps(config), 1, True).wait_for_publish()
        (alert,) = wait_for(lambda: live.alerts, 30)
    assert alert.has_danger and "may be stale" in alert.summary


@pytest.mark.parametrize("code", [400, 500])
def test_a_page_that_its_receiver_does_not_take_goes_to_another_and_so_does_its_end(
    broker, tmp_path, monkeypatch, code
):
    monkeypatch.setattr(stand_ins, "PATIENCE", 0.5)
    with Hook(code) as team, Hook() as default:
        routing = {"receivers": {"team": channel(team)}, "routes": [{"to": "team"}], "notify": channel(default)}
        with Site(broker, tmp_path / "data", **routing) as site:
            site.hear(DETECTOR, {"smoke": True})
            assert "team cannot be reached" in default.wait(1)[0]["message"]
            site.resolve_all()
            default.wait(2)
    assert [title.partition(":")[0] for title in titles(default)] == ["Act now", "Resolved"]


def test_a_full_disk_is_told_with_what_could_not_be_stored_and_due_escalations(broker, peer, tmp_path, monkeypatch):
    monkeypatch.setattr(lifeline, "PATIENCE", 0.2)
    is_full = threading.Event()

    def write(db, output):
        if is_full.is_set():
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise error

    with Hook() as default, Hook() as manager:
        route = {"to": "default", "escalate_to": "manager", "escalate_after": "4s"}
        routing = {"receivers": {"manager": channel(manager)}, "routes": [route], "notify": channel(default)}
        with GatewayThread(broker.url, tmp_path / "data", hooks=[write], **routing):
            peer.publish(DETECTOR, {"smoke": True})
            default.wait(1)
            is_full.set()
            peer.publish(PUCK, {"water_leak": True})
            wait_for(lambda: any("smoke" in title for title in titles(manager)))
            assert any("a leak" in title for title in titles(default))
            assert any("not watching" in title for title in titles(default))
            is_full.clear()
            wait_for(lambda: any(title.startswith("Resolved: Quadwatch") for title in titles(default)))


def test_both_kinds_of_receiver_pass_on_retry_after():
    class Busy(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(429)
            self.send_header("Retry-After", "120")
            self.end_headers()

        def log_message(self, *_):
            pass

    class Nothing:
        def of(self, notification, with_files):
            return Enclosed()

    with ThreadingHTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        address, payload = (
            f"127.0.0.1:{server.server_port}",
            b'{"tone":"info","title":"t","lines":[["a",null]],"id":1,"revision":1}',
        )
        for receiver in (
            Channel("a", f"json://{address}", Settings(), Nothing()),
            Webhook(1, f"http://{address}", Settings()),
        ):
            with pytest.raises(Undelivered) as failure:
                receiver.send(payload)
            assert failure.value.retry_after == 120
        server.shutdown()


def test_a_reload_names_each_alarm_and_limit_that_it_takes_away(broker, tmp_path):
    (sheet := tmp_path / "inventory.csv").write_text("device,attribute,quantity\n*,input,smoke\n")
    with Site(broker, tmp_path / "data", inventory=sheet) as site:
        site.hear(DETECTOR, {"input": False, "water_leak": False, "heat": 1, "co2": 500})
        sheet.write_text("device,attribute,quantity\n*,co2,-\n")
        changes = {"hard_limits": (), "ignore_attributes": "water_*", "inventory": sheet}
        same = {name: getattr(site.settings, name) for name in ("broker", "data_dir", "listen", "timezone")}
        site.assembly.configuration.read = lambda: Settings(**same, **changes)
        lost = site.post("/reload")["lost"]
        assert [sentence.split()[1] for sentence in lost] == ["input", "water_leak", "co2", "heat"]
        assert site.get("/status")["problems"][:2] in (lost[:2], lost[1::-1])
        assert "Confirmed" in site.run("alarms", "--confirm", DETECTOR, "--attribute", "input").output
        assert [each["attribute"] for each in site.get("/status")["disarmed"]] == ["water_leak"]
        assert [each["state"] for each in site.get("/alarms")] == ["disarmed", "confirmed"]


def test_only_a_silence_that_says_so_holds_a_danger_and_a_stale_verdict_is_refused(broker, tmp_path):
    with Site(broker, tmp_path / "data") as site:
        site.hear(DETECTOR, {"smoke": True})
        (incident,) = site.get("/incidents")
        wish = {"incident": incident["id"], "seconds": 600, "reason": "test"}
        assert site.api.post("/silences", json=wish).status_code == 400
        assert site.post("/silences", **wish, dangers=True)["covers"] == 1
        assert "DANGERS SILENCED" in site.run("status").output
        path = f"/incidents/{incident['id']}/verdict"
        site.post(path, verdict=True, instead_of="")
        assert site.api.post(path, json={"verdict": False, "instead_of": ""}).status_code == 409


def test_an_unclosed_quote_and_a_stray_cell_are_refused(tmp_path):
    (sheet := tmp_path / "a.csv").write_text('device,name\na,"Lab\nb,Hall\n')
    with pytest.raises(ValueError, match="line 2: a quote is not closed"):
        read(sheet)
    with ZipFile(tracker := tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<c r="A1"><v>1</v></c><c r="CQ1048576"><v>1</v></c>')
    with pytest.raises(ValueError, match="CQ1048576"):
        read(tracker)
