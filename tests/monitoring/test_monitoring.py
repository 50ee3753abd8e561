"""The files in monitoring/, against a real Prometheus and a real Alertmanager."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.api import http_client
from support.console import Hook, Site
from support.processes import Process, free_port, is_listening, wait_for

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


def test_prometheus_scrapes_the_gateway_and_every_query_has_data(tmp_path, broker, peer):
    panels = json.loads((MONITORING / "grafana/dashboards/quadwatch.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    queries = [query.replace("$instance", ".+").replace("$__rate_interval", "1m") for query in queries]
    in_rules = set(re.findall(r"quadwatch_\w+", (MONITORING / "alerts.yml").read_text()))
    with Hook() as hook, Site(broker, tmp_path / "data", webhook=[hook.url]) as site:
        peer.publish(OVEN, {"heat": 99})
        hook.wait(1)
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
            assert len(queries) >= len(panels) > 0
            assert [query for query in [*queries, *in_rules] if not has_data(query)] == []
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
        assert wait_for(lambda: server.get("/api/v2/alerts"))[0]["labels"]["incident"] == incident["id"]
