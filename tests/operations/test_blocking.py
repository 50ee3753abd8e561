"""Against a real Mosquitto with its dynamic security plugin."""

import json
import queue
import subprocess
import time

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client
from pydantic import ValidationError

from quadwatch.domain.times import DAY
from quadwatch.operations.blocking import blocker
from quadwatch.settings import Settings
from support.console import Site
from support.processes import Mosquitto, Peer, wait_for
from support.rooms import ZONE, honest_days, reading
from support.shipped import dynamic_security_plugin

CONTROL = "$CONTROL/dynamic-security/v1"
LOGINS = {"username": "gateway", "password": "pw", "block_username": "admin", "block_password": "pw"}
# A phone's topic is bound to its login. Anyone may use the kiosk's.
RULES = [{"topic": "site/+/+/{principal}/feedback"}]
KIOSK = "site/elm/7/kiosk"


def administer(broker, *commands):
    with Peer(broker.port, f"{CONTROL}/response", ("admin", "pw")) as admin:
        admin.publish(CONTROL, {"commands": list(commands)})
        answer = json.loads(wait_for(lambda: admin.received)[0][1])
    assert not [response for response in answer["responses"] if "error" in response]


def account(name, *topics):
    acls = [{"acltype": "publishClientSend", "topic": topic, "allow": True} for topic in topics]
    acls.append({"acltype": "subscribePattern", "topic": "#" if name == "gateway" else "news", "allow": True})
    role = {"command": "createRole", "rolename": f"role-{name}", "acls": acls}
    return role, {
        "command": "createClient",
        "username": name,
        "password": "pw",
        "roles": [{"rolename": role["rolename"]}],
    }


@pytest.fixture
def secured(tmp_path):
    accounts = tmp_path / "accounts.json"
    subprocess.run(["mosquitto_ctrl", "dynsec", "init", accounts, "admin", "pw"], check=True, capture_output=True)
    with Mosquitto(
        tmp_path / "broker", f"plugin {dynamic_security_plugin()}\nplugin_opt_config_file {accounts}"
    ) as broker:
        phones = (account(name, f"{ZONE}/{name}/feedback", KIOSK) for name in ("ann", "mallory", "trudy"))
        administer(broker, *account("gateway", "quadwatch/#"), *(command for pair in phones for command in pair))
        yield broker


def can_connect(broker, login):
    client, answers = Client(CallbackAPIVersion.VERSION2), queue.Queue()
    client.username_pw_set(login, "pw")
    client.on_connect = lambda *arguments: answers.put(not arguments[3].is_failure)
    client.connect("127.0.0.1", broker.port)
    wait_for(lambda: client.loop(0.05) or not answers.empty())
    client.disconnect()
    return not answers.empty() and answers.get()


def audited(site):
    return [entry["kind"] for entry in site.get("/audit")[::-1] if "block" in entry["kind"]]


def watching(broker, tmp_path, **settings):
    site = Site(broker, tmp_path / "data", rules=RULES, **LOGINS, **settings)
    return site.learn(honest_days(3, time.time() - 3 * DAY - 900))


def poison(broker, site, login, topic=None, claim="ann"):
    """The incident that it leads to."""
    site.hear(f"{ZONE}/air", reading(0, "empty").payload.decode())
    held = len(site.get("/labels/held"))
    with Peer(broker.port, "news", (login, "pw")) as phone:
        row = {"device": f"{ZONE}/kiosk", "attribute": "activity", "value": "party"} if topic == KIOSK else {}
        for _ in range(8):
            phone.publish(
                topic or f"{ZONE}/{login}/feedback", row | {"principal": claim, "activity": "party"}, wait=False
            )
        wait_for(
            lambda: len(site.get("/labels/held")) >= held + 6 and site.get("/incidents", risk="high", kind="poisoning")
        )
    named = claim if topic == KIOSK else login
    return wait_for(lambda: [i for i in site.get("/incidents", risk="high") if i.get("principal") == named])[0]


def test_a_block_kicks_the_login_until_it_is_lifted(secured, tmp_path):
    with Site(secured, tmp_path / "data", **LOGINS) as site, Peer(secured.port, "news", ("mallory", "pw")) as phone:
        assert "Blocked mallory until" in site.run("block", "mallory", "--for", "2h", "--reason", "lies").output
        wait_for(lambda: not phone.client.is_connected(), what="the kick")
        assert not can_connect(secured, "mallory") and can_connect(secured, "ann")
        assert "lies" in site.run("block").output
        site.run("unblock", "mallory")
        assert can_connect(secured, "mallory")
        assert audited(site) == ["block_requested", "blocked", "unblock_requested", "unblocked"]


def test_a_block_expires_after_a_restart_and_a_broker_outage(secured, tmp_path, monkeypatch):
    monkeypatch.setattr(blocker, "RETRY", 0.1)
    site = Site(secured, tmp_path / "data", **LOGINS)
    with site:
        site.post("/blocks", login="mallory", seconds=3600)
    assert not can_connect(secured, "mallory")
    with site:
        assert [block["state"] for block in site.get("/blocks")] == ["blocked"]
        secured.stop()
        assert "keeps trying" in site.run("block", "mallory", "--for", "2s", expect=1).output
    secured.start()
    assert not can_connect(secured, "mallory")
    with site:
        wait_for(lambda: not site.get("/blocks"), what="the expiry")
        assert can_connect(secured, "mallory") and audited(site)[-1] == "unblocked"


def test_what_cannot_be_blocked_is_refused_with_the_reason(secured, tmp_path):
    administer(secured, {"command": "disableClient", "username": "trudy"})
    with Site(secured, tmp_path / "data", never_block="A*", **LOGINS) as site:
        assert "Client not found" in site.run("block", "nobody", expect=1).output
        assert "already disabled" in site.run("block", "trudy", expect=1).output
        assert "has not blocked" in site.run("unblock", "trudy", expect=1).output
        assert "never_block" in site.run("block", "ann", expect=2).output
        assert "own logins" in site.run("block", "gateway", expect=2).output
    assert can_connect(secured, "ann") and not can_connect(secured, "trudy")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"block_password": "wrong"}, "may not connect"),
        ({"block_username": "ann"}, "may not read"),
        ({"block_username": None}, "QUADWATCH_BLOCK_USERNAME"),
    ],
)
def test_a_wrong_blocking_login_is_named(secured, tmp_path, change, cause):
    with Site(secured, tmp_path / "data", **LOGINS | change) as site:
        assert cause in site.run("block", "mallory", expect=1).output


def test_a_forged_principal_blocks_no_one(secured, tmp_path):
    with watching(secured, tmp_path, auto_block="high") as site:
        incident = poison(secured, site, "mallory", KIOSK, claim="ann")
        assert incident["principal_bound"] is False
        site.post(f"/incidents/{incident['id']}/verdict", verdict=True)
        assert site.get("/blocks") == [] and audited(site) == []
        assert can_connect(secured, "ann") and can_connect(secured, "mallory")


def test_an_automatic_block_hits_the_sender_once_and_is_rate_limited(secured, tmp_path):
    with watching(secured, tmp_path, auto_block="high", auto_blocks_per_hour=1) as site:
        incident = poison(secured, site, "mallory", claim="ann")
        wait_for(lambda: not can_connect(secured, "mallory"), what="the block")
        poison(secured, site, "trudy")
        assert "block_withheld" in audited(site)
        assert can_connect(secured, "ann") and can_connect(secured, "trudy")
        site.run("unblock", "mallory")
        site.post(f"/incidents/{incident['id']}/verdict", verdict=True)
        assert site.get("/blocks") == []


@pytest.mark.parametrize(
    ("settings", "blocked"),
    [({}, []), ({"auto_block": "verdict"}, ["mallory"]), ({"auto_block": "high", "never_block": "mallory"}, [])],
)
def test_automatic_blocking_follows_the_settings(secured, tmp_path, settings, blocked):
    with watching(secured, tmp_path, **settings) as site:
        incident = poison(secured, site, "mallory")
        assert site.get("/blocks") == []
        site.post(f"/incidents/{incident['id']}/verdict", verdict=True)
        assert [block["login"] for block in site.get("/blocks")] == blocked


@pytest.mark.parametrize("wrong", [{"auto_block": "high"}, {"username": "a", "block_username": "a"}])
def test_blocking_needs_a_login_of_its_own(wrong):
    with pytest.raises(ValidationError, match="block_username"):
        Settings(**wrong)
