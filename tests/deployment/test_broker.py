import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from paho.mqtt import MQTTException, publish

from quadwatch.domain.events import Loss
from quadwatch.operations.doctor.broker_log import check_broker_log
from quadwatch.runtime.engine import Engine
from quadwatch.settings import Settings
from support.console import Site
from support.processes import GatewayProcess, Peer, wait_for
from support.shipped import ShippedMosquitto
from support.threaded import GatewayThread, logged

LAMP, CAMERA, PHONE = (f"alder/101/{name}" for name in ("lamp", "camera", "phone"))
ALERT, OCCUPANCY = "quadwatch/alerts/high/offset", "quadwatch/zones/campus/alder/101/activity"
READING, COMMAND, LABEL = f"campus/{LAMP}", f"campus/{LAMP}/set", f"campus/{PHONE}/feedback"
HEAD_COUNT, LOOK_ALIKE = f"campus/{CAMERA}", f"campus/{LAMP}2"
TOPICS = {ALERT, OCCUPANCY, READING, COMMAND, LABEL, HEAD_COUNT, LOOK_ALIKE, "elsewhere"}
OWN_LOGINS = ("gateway", "gateway-admin", "simulator")
WRITES = {
    LAMP: {READING, COMMAND},
    PHONE: {LABEL},
    "gateway": {ALERT, OCCUPANCY},
    "gateway-admin": set(),
    "operator": set(),
    "controller": {COMMAND},
    "simulator": {READING, COMMAND, LABEL, HEAD_COUNT, LOOK_ALIKE},
}
READS = {
    LAMP: {COMMAND},
    PHONE: set(),
    "gateway": TOPICS - {"elsewhere"},
    "operator": {ALERT, OCCUPANCY},
    "controller": set(),
    "gateway-admin": set(),
    "simulator": set(),
}


@pytest.fixture
def shipped(tmp_path):
    with ShippedMosquitto(tmp_path / "broker") as running:
        yield running


def is_accepted(broker, login):
    auth = login and {"username": login[0], "password": login[1]}
    try:
        publish.single("anything", hostname="127.0.0.1", port=broker.port, auth=auth)
    except MQTTException:
        return False
    return True


@pytest.mark.parametrize("has_patterns", [True, False], ids=["2.0", "as on 2.1"])
def test_each_login_writes_and_reads_only_what_it_should(shipped, has_patterns):
    """On 2.1 no pattern matches a login with a slash. So the rules must do without them."""
    logins, rules = {name: shipped.login(name) for name in WRITES}, shipped.folder / "data/acl"
    if not has_patterns:
        shipped.stop()
        rules.write_text(rules.read_text().replace("\npattern ", "\n# "))
        shipped.start()
    with ExitStack() as stack:
        peers = {name: stack.enter_context(Peer(shipped.port, "#", logins[name])) for name in WRITES}
        for name, peer in peers.items():
            for topic in TOPICS:
                peer.publish(topic, name)
        for peer in peers.values():
            peer.publish("elsewhere", "its acknowledgement comes after all that was sent to this client")
        written = {(topic, payload.decode()) for topic, payload in peers["gateway"].received}
        assert written == {(topic, name) for name, topics in WRITES.items() for topic in topics}
        assert {name: {topic for topic, _ in peer.received} for name, peer in peers.items()} == READS


def test_a_login_s_own_rules_go_with_it(tmp_path):
    broker = ShippedMosquitto(tmp_path / "broker")
    rules = broker.folder / "data/acl"
    broker.add(LAMP)
    rules.unlink()  # as in a volume of an older version
    broker.logins("init")
    assert f"user {LAMP}\ntopic write {READING}/#\ntopic read {COMMAND}/#\n" in rules.read_text()
    broker.logins("remove", LAMP)
    broker.logins("reload")
    assert LAMP not in rules.read_text()


def test_only_the_gateway_reads_the_count_of_dropped_messages(shipped):
    dropped = "$SYS/broker/publish/messages/dropped"
    with shipped.peer(LAMP, "$SYS/#") as device, shipped.peer("gateway", dropped) as gateway:
        assert wait_for(lambda: gateway.received)[0] == (dropped, b"0")
        device.publish(READING, "1")
        assert not device.received


def test_a_login_is_needed_and_can_be_changed_and_removed_while_the_broker_runs(shipped):
    assert not is_accepted(shipped, None)
    assert not is_accepted(shipped, ("gateway", "wrong"))
    first = shipped.add(LAMP)
    assert is_accepted(shipped, first)
    second = shipped.add(LAMP)
    assert is_accepted(shipped, second)
    assert not is_accepted(shipped, first)
    shipped.logins("remove", LAMP)
    wait_for(lambda: not is_accepted(shipped, second))
    assert is_accepted(shipped, shipped.login("gateway"))


def test_secrets_are_made_once_differ_and_are_private(tmp_path):
    one, other = ShippedMosquitto(tmp_path / "one"), ShippedMosquitto(tmp_path / "other")
    files = [*one.secrets.iterdir(), *other.secrets.iterdir()]
    before = [file.read_text() for file in files]
    assert len(set(before)) == 8
    assert all(len(secret) == 48 for secret in before)
    one.add(LAMP)
    again = one.logins("init")
    assert [file.read_text() for file in files] == before
    hashed = one.folder / "data/passwords"
    assert {line.partition(":")[0] for line in hashed.read_text().splitlines()} == {*OWN_LOGINS, LAMP}
    assert not any(secret in hashed.read_text() + again.stdout + again.stderr for secret in before)
    assert {stat.S_IMODE(file.stat().st_mode) for file in [*files, hashed]} == {0o600}


def test_logins_added_together_are_all_kept(tmp_path):
    broker, names = ShippedMosquitto(tmp_path / "broker"), ["1", "01", "1.0", "a.b", "a-b", "a", "a/b"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(broker.add, names))
    stored = {line.partition(":")[0] for line in (broker.folder / "data/passwords").read_text().splitlines()}
    assert stored == {*names, *OWN_LOGINS}


def test_a_bad_name_changes_nothing(tmp_path):
    broker = ShippedMosquitto(tmp_path / "broker")
    before = (broker.folder / "data/passwords").read_text()
    for name in ("", "alder/#", "alder/+/lamp", "a:b", "a b", "a\nb", "/a", "a/", *OWN_LOGINS):
        assert broker.logins("add", name, expect=2).stderr.startswith("Error: ")
    assert "no login" in broker.logins("remove", "nobody", expect=2).stderr
    assert (broker.folder / "data/passwords").read_text() == before


@pytest.mark.slow
def test_messages_wait_for_a_stopped_gateway_through_a_restart_of_the_broker(shipped, tmp_path):
    gateway = GatewayProcess(shipped.url, tmp_path / "data", env=shipped.variables("gateway"))
    gateway.start().stop()
    with shipped.peer(LAMP) as device:
        for number in range(2500):  # more than Mosquitto's default queue holds, and than the window
            device.client.publish(READING, str(number), qos=0)
        device.publish(READING, "2500")
    shipped.stop()
    shipped.start()
    with shipped.peer("operator") as operator, gateway:
        wait_for(lambda: gateway.metric("messages_received_total") == 2501, what="the queued messages")
        wait_for(lambda: ("quadwatch/status", b"online") in operator.received)


def test_the_queue_for_a_stopped_gateway_is_bounded_at_qos_0_too_and_the_loss_is_counted(tmp_path):
    broker = ShippedMosquitto(tmp_path / "broker")
    broker.config.write_text(broker.config.read_text().replace("messages 1000000", "messages 100"))
    with broker, broker.peer(LAMP) as device:
        with GatewayThread(broker.url, tmp_path / "data", **broker.settings()) as live:
            pass
        for number in range(300):
            device.client.publish(READING, str(number), qos=0)
        device.publish(READING, "300")
        with live:
            live.wait_for_value(90)
            device.publish(READING, "1000")
            live.wait_for_value(1000)
    stored = len(logged(live.data_dir))
    assert stored <= 101
    assert [loss.count for loss in logged(live.data_dir, Loss)] == [302 - stored]


def test_the_log_reaches_only_the_gateway_and_is_not_counted_as_traffic(shipped, tmp_path, monkeypatch):
    items, process = [], Engine.process
    monkeypatch.setattr(Engine, "process", lambda engine, batch, *_: process(engine, items.extend(batch) or batch))

    def heard(topic):
        return b" ".join(item.payload for item in list(items) if getattr(item, "topic", "").startswith(topic))

    with (
        shipped.peer("operator", "$SYS/#") as operator,
        GatewayThread(shipped.url, tmp_path / "data", **shipped.settings()) as live,
        shipped.peer(LAMP) as device,
    ):
        wait_for(lambda: f"u'{LAMP}'".encode() in heard("$SYS/broker/log/") and heard("$SYS/broker/clients/connected"))
        device.publish("$SYS/broker/log/N", "forged")
        device.publish(READING, "1")
        live.wait_for_value(1)
        assert wait_for(lambda: live.metric("messages_received_total")) == 1
        operator.publish("elsewhere", "its acknowledgement comes after all that was sent to this client")
    assert not operator.received and b"forged" not in heard("$SYS")
    assert check_broker_log(Settings(broker=shipped.url, **shipped.settings())).result == "ok"


def test_a_block_shuts_a_login_out_through_a_restart_and_leaves_its_password_as_it_was(shipped, tmp_path):
    lamp, camera = shipped.add(LAMP), shipped.add(CAMERA)
    with Site(shipped, tmp_path / "data", **shipped.settings()) as site, Peer(shipped.port, login=lamp) as device:
        site.run("block", LAMP)
        wait_for(lambda: not device.client.is_connected())
        assert not is_accepted(shipped, lamp) and is_accepted(shipped, camera)
        shipped.stop()
        shipped.logins("init")
        shipped.start()
        assert not is_accepted(shipped, lamp)
        site.run("unblock", LAMP)
        wait_for(lambda: not site.get("/blocks"))
        with Peer(shipped.port, login=lamp) as again:
            again.publish(READING, "7")
            wait_for(lambda: logged(tmp_path / "data"))
        assert not is_accepted(shipped, (LAMP, "wrong"))
