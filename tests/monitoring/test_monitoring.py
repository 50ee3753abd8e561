"""The files in monitoring/, against a real Prometheus and a real Alertmanager."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from support.api import http_client
from support.console import Hook, Site
from support.processes import GatewayProcess, Process, free_port, is_listening, wait_for

pytestmark = pytest.mark.slow
MONITORING = Path(__file__).parents[2] / "monitoring"
OVEN = "campus/alder/101/oven"


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"{names[0]} is not installed; .ci/run installs it"
    return found


class Server(Process):
    def __init__(self, folder, command, config, *flags):
        folder.mkdir()
        (folder / "config.yml").write_text(config)
        self.port, self.log_path = free_port(), folder / "log"
        self.url = f"http://127.0.0.1:{self.port}"
        own = [f"--config.file={folder}/config.yml", f"--web.listen-address=127.0.0.1:{self.port}"]
        self.command = [command, *own, *flags]

    def start(self):
        self._spawn(self.command)
        wait_for(lambda: is_listening(self.port) or self.process.poll() is not None, what=self.command[0])
        assert self.process.poll() is None, self.log()
        with http_client(self.url) as client:
            wait_for(lambda: client.get("/-/ready").is_success)
        return self

    def get(self, path, **query):
        with http_client(self.url) as client:
            return client.get(path, params=query).raise_for_status().json()


def shipped(name, changes):
    text = (MONITORING / name).read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


def alertmanager(folder, pager):
    channel = f"  - name: on-call\n    webhook_configs: [{{url: '{pager.url}'}}]"
    quick = {"group_wait: 10s": "group_wait: 0s", "group_interval: 5m": "group_interval: 1s"}
    config = shipped("alertmanager.yml", quick | {"  - name: on-call": channel})
    command = program("prometheus-alertmanager", "alertmanager")
    return Server(folder, command, config, f"--storage.path={folder}", "--cluster.listen-address=")


def test_the_rules_fire_when_they_should():
    cases = Path(__file__).with_name("alerts_test.yml")
    for arguments in (["check", "config", MONITORING / "prometheus.yml"], ["test", "rules", cases]):
        done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    for name in re.findall(r"alert: (\w+)", (MONITORING / "alerts.yml").read_text()):
        assert f'alertname="{name}"' in cases.read_text()


def dashboard():
    """Each panel's queries, by its title."""
    panels = json.loads((MONITORING / "grafana/dashboards/quadwatch.json").read_text())["panels"]
    return {
        panel["title"]: [
            t["expr"].replace("$instance", ".+").replace("$__rate_interval", "1h") for t in panel["targets"]
        ]
        for panel in panels
    }


class Between:
    def __init__(self, low, high):
        self.low, self.high = low, high

    def __eq__(self, value):
        return self.low <= value <= self.high

    def __repr__(self):
        return f"{self.low} to {self.high}"


def counted(count, seconds=1):
    """Prometheus extrapolates an increase a little, to the ends of its range."""
    return Between(count / seconds * 0.999, 1.5 * count / seconds)


def test_every_panel_shows_what_happened_and_every_rule_has_data(tmp_path, broker, peer):
    began = time.time()
    in_rules = set(re.findall(r"quadwatch_\w+", (MONITORING / "alerts.yml").read_text()))
    with Hook() as hook, Site(broker, tmp_path / "data", webhook=[hook.url]) as site:
        with http_client(site.url) as client:
            text = client.get("/metrics").text
        done = subprocess.run([program("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

        changes = {
            "15s": "1s",
            "gateway:9883": site.url.removeprefix("http://"),
            '"alertmanager:9093"': "",
            "- alerts.yml": f"- {MONITORING}/alerts.yml",
        }
        folder = tmp_path / "prometheus"
        config = shipped("prometheus.yml", changes)
        with Server(folder, program("prometheus"), config, f"--storage.tsdb.path={folder}/data") as prometheus:

            def has_data(query):
                return prometheus.get("/api/v1/query", query=query)["data"]["result"]

            wait_for(lambda: has_data('sum_over_time(up{job="quadwatch"}[5m]) >= 4'), what="four scrapes")
            peer.publish(OVEN, {"heat": 99})
            peer.publish("campus/birch/1/cellar", {"damp": 99, "heat": 5})
            peer.publish("campus/birch/2/cellar", b"\xff\xfe\x00\x81")
            wait_for(lambda: site.metric("messages_received_total") == 3)
            site.post("/silences", building="birch", seconds=3600, reason="works")
            for name in ("incidents_silenced", "notifications_total", "building_incidents_open"):
                wait_for(lambda: has_data(f"quadwatch_{name} offset 3s == 1"), what=name)  # noqa: B023

            def shown(query):
                """The values other than zero, by their labels."""
                found = has_data(query)
                assert found, query
                names = ("building", "category", "kind", "risk", "state", "model", "reason", "receiver", "result")
                values = {
                    " ".join(filter(None, map(each["metric"].get, names))): float(each["value"][1]) for each in found
                }
                return {name: value for name, value in values.items() if value}

            panels = {title: list(map(shown, queries)) for title, queries in dashboard().items()}
            [lag] = panels.pop("Ingest lag")  # zero unless a scrape met a batch
            assert 0 <= lag.get("", 0) < time.time() - began
            assert panels == {
                "High risk, open": [{"": 1}],
                "Medium risk, open": [{"": 1}],
                "Broker": [{"": 1}],
                "Since the last message": [{"": Between(2, time.time() - began)}],
                "Series ready": [{}],
                "Model": [{"online": 1}],
                "Open incidents": [{"high": 1, "medium": 1}, {"": 1}],
                "Incidents opened in the hour before": [{"limit": counted(2)}],
                "Series": [{"learning": 3}],
                "Open incidents by building": [{"alder high": 1, "birch medium": 1}],
                "Open incidents by category": [{"equipment high": 1, "equipment medium": 1}],
                "Messages and rows a second": [{"": counted(3, 3600)}, {"": counted(3, 3600)}],
                "Rejected and lost messages a second": [{"binary": counted(1, 3600)}, {}],
                "Notifications in the hour before": [{"webhook-1 delivered": counted(1)}],
                "Waiting to be delivered": [{}],
                "Drift and training in the hour before": [{}, {}],
                "CPU": [{"": Between(1e-9, 2)}],
                "Memory": [{"": pytest.approx(psutil.Process().memory_info().rss, rel=0.3)}],
                "Data folder": [{"": pytest.approx(site.metric("store_bytes"), rel=0.5)}],
            }
            assert [name for name in in_rules if not has_data(name)] == []
            assert has_data('ALERTS{alertname="QuadwatchHighRiskOpen"}')


def test_alertmanager_pages_for_an_incident_and_follows_it_to_its_end(tmp_path, broker):
    def paged(count):
        [alert] = pager.wait(count)[count - 1]["alerts"]
        return alert["status"], alert["annotations"]["summary"]

    with (
        Hook() as pager,
        alertmanager(tmp_path / "alertmanager", pager) as server,
        Site(broker, tmp_path / "data", alertmanager=[server.url], console_url="http://127.0.0.1:9883") as site,
    ):
        incident = site.incident(OVEN)
        assert paged(1) == ("firing", incident["summary"])
        [held] = server.get("/api/v2/alerts")
        assert [held["labels"][name] for name in ("zone", "building", "category")] == [
            "campus/alder/101",
            "alder",
            "equipment",
        ]
        assert held["generatorURL"].endswith(f"/#/incidents/{incident['id']}")

        silence = site.post("/silences", device=OVEN, seconds=3600, reason="being mended")
        assert paged(2) == (
            "resolved",
            f"Silenced by ada until {silence['ends_at']}, not resolved: {incident['summary']}",
        )
        site.api.delete(f"/silences/{silence['id']}").raise_for_status()
        assert paged(3) == ("firing", incident["summary"])

        site.resolve_all()
        assert paged(4) == ("resolved", incident["summary"])
        assert server.get("/api/v2/alerts") == []

        site.run("test-alert")
        assert paged(5)[0] == "firing"


def test_an_alertmanager_that_restarts_is_told_again(tmp_path, broker, monkeypatch):
    monkeypatch.setattr("quadwatch.operations.notify.alertmanager.Alertmanager.resend_every", 0.5)
    with (
        Hook() as pager,
        alertmanager(tmp_path / "alertmanager", pager) as server,
        Site(broker, tmp_path / "data", alertmanager=[server.url]) as site,
    ):
        incident = site.incident(OVEN)
        pager.wait(1)
        server.kill()
        server.start()
        assert wait_for(lambda: server.get("/api/v2/alerts"))[0]["labels"]["fingerprint"] == incident["fingerprint"]


def test_a_leak_notifies_once_with_both_gateways_up_and_once_with_either_killed(tmp_path, broker, peer):
    def leak(room, *gateways):
        before = [each.metric("incidents_total") for each in gateways]
        peer.publish(f"campus/alder/{room}/floor", {"water_leak": True})
        for gateway, count in zip(gateways, before, strict=True):
            wait_for(lambda: gateway.metric("incidents_total") > count)  # noqa: B023
            wait_for(lambda: gateway.metric("notifications_total", result="delivered") >= count + 1)  # noqa: B023
        wait_for(lambda: f"campus/alder/{room}" in str(pager.bodies))

    with Hook() as pager, alertmanager(tmp_path / "alertmanager", pager) as server:
        shared = {"QUADWATCH_ALERTMANAGER": server.url}
        one, other = (
            GatewayProcess(broker.url, tmp_path / name, env=shared | {"QUADWATCH_PREFIX": f"quadwatch/{name}"})
            for name in "ab"
        )
        with one, other:
            leak(1, one, other)
            one.kill()
            leak(2, other)
            one.start()
            wait_for(lambda: one.metric("incidents_open", risk="high") == 2, what="the queued leak")
            other.kill()
            leak(3, one)
            wait_for(lambda: one.metric("notifications_waiting") == 0)
            assert len(server.get("/api/v2/alerts")) == 3
    told = [[(alert["status"], alert["labels"]["zone"]) for alert in body["alerts"]] for body in pager.bodies]
    assert told == [[("firing", f"campus/alder/{room}")] for room in (1, 2, 3)]
