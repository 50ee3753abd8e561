import signal
import subprocess
import sys
import venv

import httpx
import pytest

from quadwatch.demo.equipment import LEAK_SENSOR
from support.demo import Demo
from support.processes import GatewayProcess, Peer, quadwatch, wait_for
from support.shipped import ROOT, ShippedMosquitto


@pytest.mark.slow
def test_the_demo_alerts_everywhere_touches_nothing_real_and_ends_cleanly(tmp_path, broker, peer):
    real = {"QUADWATCH_BROKER": broker.url, "QUADWATCH_DATA_DIR": str(tmp_path / "real")}
    with Demo(tmp_path, env=real) as demo, Peer(demo.broker_port) as listener:
        assert httpx.get(f"{demo.url}/readyz", trust_env=False, timeout=60).status_code == 200  # once the link is out
        assert "reports a leak" in demo.alerts()[0]
        wait_for(lambda: any("reports a leak" in line and line.endswith("(live)") for line in demo.alerts()))
        wait_for(lambda: any(alert["status"] == "firing" for alert in listener.alerts()))
        with httpx.Client(base_url=demo.url, trust_env=False, follow_redirects=True, timeout=60) as browser:
            assert browser.get("/api/v1/incidents").status_code == 401
            browser.get(demo.link)
            kinds = [each["kind"] for each in browser.get("/api/v1/incidents").json()]
            assert [kinds.count(each) for each in ("fault", "broken_sensor", "alarm")] == [1, 1, 2]
            assert browser.get("/api/v1/report").json()["cost"]["currency"] == "EUR"
            assert "quadwatch_incidents_total{" in browser.get("/metrics").text
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(60) == 0
    assert not any(word in demo.log() for word in ("Traceback", "WARNING", "ERROR")), demo.log()
    assert not list(demo.temporary.iterdir())
    assert not peer.received
    assert not (tmp_path / "real").exists()


def test_the_demo_alerts_before_it_has_compiled_anything_and_can_be_stopped_while_it_learns(tmp_path):
    demo = Demo(tmp_path, env={"NUMBA_CACHE_DIR": str(tmp_path / "cache")}).start(until="ALERT")
    assert not list((tmp_path / "cache").rglob("*._measure-*"))
    assert demo.stop() == 0
    assert "Traceback" not in demo.log()
    assert not list(demo.temporary.iterdir())


def test_the_demo_refuses_a_folder_in_use_and_a_senseless_duration(tmp_path):
    (tmp_path / "file").touch()
    assert "not empty" in quadwatch("demo", "--data-dir", tmp_path, expect=2).stderr
    assert "seconds above 0" in quadwatch("demo", "--duration", "nan", expect=2).stderr


def test_the_simulator_needs_a_named_broker_and_says_why_it_cannot_use_one(tmp_path):
    with ShippedMosquitto(tmp_path / "broker") as broker:
        assert "--broker" in quadwatch("simulate", env={"QUADWATCH_BROKER": broker.url}, expect=2).stderr
        assert "refused the connection" in quadwatch("simulate", "--broker", broker.url, expect=1).stderr
    assert "cannot connect" in quadwatch("simulate", "--broker", broker.url, expect=1).stderr


@pytest.mark.slow
def test_the_steps_of_the_simulator_profile_give_an_operator_an_alert(tmp_path):
    (tmp_path / "past.jsonl").write_text(quadwatch("simulate", "--past", "--timezone", "UTC").stdout)
    quadwatch("replay", tmp_path / "past.jsonl", "--data-dir", tmp_path / "data", "--timezone", "UTC")
    with (
        ShippedMosquitto(tmp_path / "broker") as broker,
        broker.peer("operator") as operator,
        GatewayProcess(broker.url, tmp_path / "data", env=broker.variables("gateway")),
    ):
        live = ["--broker", broker.url, "--timezone", "UTC", "--duration", 5]
        assert "the leak is back" in quadwatch("simulate", *live, env=broker.variables("simulator")).stdout
        wait_for(lambda: any(alert["devices"] == [LEAK_SENSOR] for alert in operator.alerts()))


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(source, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        (target,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "venv", with_pip=True)
    run(tmp_path / "venv/bin/pip", "install", "--no-compile", "--constraint", ROOT / "requirements.lock", target)
    lines = run(tmp_path / "venv/bin/quadwatch", "demo", "--duration", "60").splitlines()
    staged = [line.split()[1].removeprefix("campus/").rstrip(":,") for line in lines if line.startswith("Staged")]
    alerts = [line for line in lines if line.startswith("ALERT")]
    assert len(staged) == 15
    assert [room for room in staged if not any(room in alert for alert in alerts)] == []
