import json
import subprocess
import time
from contextlib import ExitStack

import pytest

from quadwatch.operations.doctor import checkup
from support.console import Site, repeating, run
from support.processes import Mosquitto, Peer, free_port, wait_for
from support.traffic import message


@pytest.fixture(autouse=True)
def roomy_disk(monkeypatch):
    monkeypatch.setattr(checkup, "LITTLE_ROOM", 0)


def doctor(url, folder, wait=0.2, expect=1, env=None):
    printed = run("doctor", "--json", "--broker", url, "--data-dir", folder, "--wait", wait, expect=expect, env=env)
    return {check["name"]: check for check in json.loads(printed.stdout)}


def talking(peer, payload):
    return repeating(lambda: peer.publish("campus/alder/101/climate", payload()), 0.01)


def test_a_sound_site_passes_and_no_one_is_paged(tmp_path, broker, peer):
    with talking(peer, lambda: {"co2": 500, "timestamp": time.time()}):
        checks = doctor(broker.url, tmp_path / "new", wait=60, expect=0)
    assert {name: check["result"] for name, check in checks.items()} == dict.fromkeys(
        ["broker", "login", "messages", "alerts", "disk", "clock"], "ok"
    ) | {"log": "skipped"}
    assert "`log_dest topic`" in checks["log"]["fix"]
    assert not peer.alerts()
    assert not (tmp_path / "new").exists()


def test_clocks_that_disagree(tmp_path, broker, peer):
    with talking(peer, lambda: {"co2": 500, "timestamp": time.time() + 3 * 3600}):
        clock = doctor(broker.url, tmp_path, wait=60, expect=0)["clock"]
    assert (clock["result"], "3 h ahead" in clock["detail"]) == ("warning", True)


def test_a_log_from_the_future(tmp_path, broker):
    Site(broker, tmp_path / "data").learn([message(time.time() + 3 * 3600, "lab/door", "open")])
    assert "3 h in the future" in doctor(broker.url, tmp_path / "data")["clock"]["detail"]


def test_no_broker_and_no_folder(tmp_path):
    (tmp_path / "file").touch()
    checks = doctor(f"mqtt://127.0.0.1:{free_port()}", tmp_path / "file" / "data")
    assert [checks[name]["result"] for name in ("broker", "login", "disk")] == ["failed", "skipped", "failed"]
    assert "Start the broker" in checks["broker"]["fix"]


def test_tls_on_a_plain_port(tmp_path, broker):
    assert "mqtt:// for a plain one" in doctor(broker.url.replace("mqtt:", "mqtts:"), tmp_path)["broker"]["fix"]


def test_a_wrong_login_and_an_acl_that_denies_in_silence(tmp_path):
    passwords, acl = tmp_path / "passwords", tmp_path / "acl"
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "watch", "sesame"], check=True)
    acl.write_text("user watch\ntopic write campus/#\n")
    with Mosquitto(tmp_path / "broker", f"password_file {passwords}\nacl_file {acl}") as broker:
        assert "QUADWATCH_PASSWORD" in doctor(broker.url, tmp_path)["login"]["fix"]
        with Peer(broker.port, login=("watch", "sesame")) as peer, talking(peer, lambda: "1"):
            checks = doctor(broker.url, tmp_path, env={"QUADWATCH_USERNAME": "watch", "QUADWATCH_PASSWORD": "sesame"})
    assert [checks[name]["result"] for name in ("login", "messages", "alerts")] == ["ok", "failed", "failed"]
    assert "`topic read #`" in checks["messages"]["fix"]
    assert "`topic readwrite quadwatch/#`" in checks["alerts"]["fix"]


def test_retained_messages_do_not_count_as_traffic(tmp_path, broker, peer):
    peer.publish("campus/alder/101/climate", "20", retain=True)
    assert doctor(broker.url, tmp_path)["messages"]["result"] == "failed"


def test_devices_that_connect_and_are_not_heard(tmp_path):
    (tmp_path / "acl").write_text("topic read #\ntopic read $SYS/#\ntopic write quadwatch/#\n")
    config = f"allow_anonymous true\nsys_interval 1\nacl_file {tmp_path}/acl"
    with Mosquitto(tmp_path / "broker", config) as broker, ExitStack() as stack:
        devices = [stack.enter_context(Peer(broker.port, "$SYS/broker/clients/connected")) for _ in range(4)]
        wait_for(lambda: any(int(count) >= 4 for _, count in devices[0].received))
        with talking(devices[1], lambda: "1"):
            check = doctor(broker.url, tmp_path)["messages"]
    assert "clients connected" in check["detail"] and "2.1" in check["fix"]
