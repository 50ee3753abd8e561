import json

import pytest
from msgspec import json as fast_json

from support.payloads import decoded, values

SECRET = "hunter2xyz"
NAMES = """password Password1 passwd wifi_pass mqttPass APPass pwd api_key apiKey APIKEY AppKey appSKey nwk_s_key key
    network_key token access_token refreshToken client_secret Authorization psk pin pin_code credentials privateKey
    auth jwt""".split()  # noqa: SIM905


def shapes(name):
    field = {name: SECRET, "t": 1}
    return [
        ("a/b", field),
        ("a/b", {"wifi": [field]}),
        ("a/b", {name: {"value": SECRET}}),
        ("a/b", {"settings": [{"name": name, "value": SECRET}]}),
        ("a/b", {"value": SECRET, "setting": name}),
        ("a/b", {"attribute": name, "value": SECRET}),
        ("a/b", [{"n": name, "vs": SECRET}]),
        ("a/b", [{"bn": f"dev/{name}", "vs": SECRET}]),
        ("a/b", f'net {name}="{SECRET}"'),
        ("a/b", {"note": json.dumps(field)}),
        ("a/b", {"url": f"http://host/?{name}={SECRET}"}),
        ("a/b", json.dumps(field)[:-3]),
        ("a/b", json.dumps({"value": SECRET, "name": name})[:-1]),
        ("a/b", json.dumps(field).encode("utf-16")),
        ("a/b/feedback", field | {"activity": "x"}),
        (f"a/b/{name}", SECRET),
        (f"a/b/{name}", "{" + SECRET),
        (f"a/b/{name}/set", SECRET),
        (f"a/b/{name}/state", SECRET),
        (f"a/b/{name}", {"new": SECRET}),
        (f"cmnd/plug/{name}", SECRET),
        (f"node/text/{name}/state", SECRET),
        (f"homeassistant/input_text/{name}/state", SECRET),
        (f"homie/d/net/{name}", SECRET),
        (f"zigbee2mqtt/lock/set/{name}", SECRET),
        ("pro/rpc", {"method": "Switch.Set", "params": field}),
    ]


@pytest.mark.parametrize("name", NAMES)
def test_no_shape_keeps_a_secret(name):
    for topic, payload in shapes(name):
        assert SECRET.encode() not in fast_json.encode(decoded(topic, payload)), (topic, payload)


@pytest.mark.parametrize(
    "payload",
    [
        f"SSID1 lab; Password1 {SECRET}",
        f"rtsp://admin:{SECRET}@camera/stream",
        f"Bearer {SECRET}",
        f"eyJhbGciOiJIUzI1NiJ9.{SECRET}",
        f"-----BEGIN PRIVATE KEY----- {SECRET}",
    ],
)
def test_a_secret_inside_text_is_cut_off(payload):
    (value,) = values(decoded("cmnd/plug/Backlog", payload)).values()
    assert value.endswith("[redacted]") and SECRET not in value
    assert values(decoded("a/b", {"Backlog": value})) == {"Backlog": value}


def test_numbers_can_be_secrets():
    assert decoded("a/b", {"pin": 4711, "password": 12, "network_key": [1, 2], "key": [3, 4]}) == []


def test_honest_readings_stay():
    body = {
        **dict.fromkeys(("bypass", "compass", "passengers", "pass_count", "low_pass", "keypad", "monkey"), 500),
        **dict.fromkeys(("token_count", "tokens_used", "auth_failures", "password_attempts", "pin4", "spin"), 500),
        **dict.fromkeys(("secretary_office", "key_cabinet_temp", "error_code", "pwm", "author", "ping"), 500),
        "pin": 4,
        "key": "A",
        "auth": True,
        "note": "token expired",
        "mode": "bypass: open",
    }
    assert values(decoded("campus/secret-lab/1/probe", body)) == body
    assert values(decoded("campus/alder/1/key", {"temperature": 21.5, "co2": 612, "locked": True})) == {
        "temperature": 21.5,
        "co2": 612,
        "locked": True,
    }


def test_a_broken_payload_keeps_only_its_shape():
    assert decoded("a/b", '{"temperature":21.9,"humid').sample == '{"temperature":*,"*'


@pytest.mark.parametrize("topic", ["owntracks/u/phone", "owntracks/u/phone/event", "tracks/u"])
def test_positions_are_dropped_unless_asked_for(topic):
    body = {"_type": "location", "lat": 55.5, "lon": 13.1, "inregions": ["home"], "SSID": "flat", "batt": 70}
    assert values(decoded(topic, body)) == {"batt": 70}
    assert "55.5" not in decoded(topic, json.dumps(body)[:-1]).sample
    assert values(decoded(topic, body, keep_positions=True))["lat"] == 55.5
