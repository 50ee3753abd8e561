import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import json as fast_json

from quadwatch.domain.rows import Message
from quadwatch.ingest.decoders.secrets import shape
from support.payloads import RECEIVED, decoded, decoder, values

SECRET = "hunter2xyz"
NAMES = """password Password1 passwd wifi_pass mqttPass APPass pwd api_key apiKey APIKEY AppKey appSKey nwk_s_key key
    network_key token access_token refreshToken client_secret Authorization psk pin pin_code credentials privateKey
    auth jwt pswd adminpwd userPW rootpass psw Kennwort wachtwoord motDePasse""".split()  # noqa: SIM905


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


@pytest.mark.parametrize(
    "name", ["action_code", "code", "keypadCode", "entered", "userpin", "pin_number", "disarm_code"]
)
@pytest.mark.parametrize("code", [8362, "8362", "08362", "8362#"])
def test_no_shape_keeps_a_pin(name, code):
    for topic, payload in [
        ("a/b", {name: code}),
        ("a/b", {"alarm": {name: [code]}}),
        ("a/b", {"key": name, "value": code}),
        (f"a/b/{name}", str(code)),
        (f"a/b/{name}/state", str(code)),
        (f"homeassistant/sensor/door_{name}/state", str(code)),
    ]:
        assert "8362" not in repr(decoded(topic, payload)), (topic, payload)


@pytest.mark.parametrize(
    "payload",
    [
        {"plate": SECRET},
        {"results": [{"licensePlate": SECRET}]},
        {"plate": {"number": SECRET}},
        {"after": {"sub_label": [SECRET, 0.9]}},
        {"matches": [{"name": SECRET}]},
        {"person": {"name": SECRET}},
        {"recognised_face": SECRET},
        {"PN532": {"UID": SECRET}},
        {"card_number": SECRET},
    ],
)
def test_people_are_not_recorded(payload):
    assert SECRET not in repr(decoded("a/b", payload))


@pytest.mark.parametrize(
    "text",
    [
        f"<a><b>{SECRET}</b></a>",
        f'<login word="{SECRET}"/>',
        f"user: admin\nword: {SECRET}",
        f"{SECRET} " * 30,
        "9f86d081884c7d659a2feaa0c55ad015",
        "c2VzYW1lNDIgaXMgdGhlIHdvcmQ=",
        "7d0c1f52-0000-4000-8000-5a5a5a5a0001",
        "sk_live-4eC39HqLyjW_Darjt-T1zdp7dc00",
    ],
)
def test_documents_and_opaque_text_are_not_readings_whatever_their_name(text):
    payload = json.dumps({"note": text, "t": 1})
    (entry,) = decoded("a/b", payload)
    assert (values([entry]), entry.size) == ({"t": 1}, len(payload))
    assert values(decoded("a/note", text)) == {}
    assert values(decoded("a/note/set", text)) == {"note": "[redacted]"}


def test_ordinary_codes_and_texts_stay():
    body = {
        **dict.fromkeys(("error_code", "statusCode", "alarm_code", "plate_temperature", "interface", "encode"), 4711),
        "code": 404,
        "faces": 2,
        "hot_plate": "heating",
        "surface": "wet",
        "name": "shellyplus1pm-a8032ab12345",
        "firmware": "20230913-114008/v1.14.0-gcb84623",
        "note": "flow < 5 and level > 2",
    }
    assert values(decoded("a/b", body)) == body


@pytest.mark.parametrize(
    "topic",
    [
        f"a/token={SECRET}/t",
        f"a/b?id=1&api_key={SECRET}",
        f"a/b/pwd:{SECRET}/t",
        f"a/apikey/{SECRET}/t",
        f"a/admin:{SECRET}@host/t",
        f"a/eyJhbGciOiJIUzI1NiJ9.{SECRET}.x/t",
        f"tele/token={SECRET}/SENSOR",
    ],
)
@pytest.mark.parametrize("payload", ["1 W", {"t": 1}, {"t": "x"}, "{", {"device": f"d?token={SECRET}", "t": 1}])
@pytest.mark.parametrize("rules", [[], [{"topic": "a/{device}", "principal": "{device}"}]])
def test_a_secret_in_a_topic_is_nowhere(topic, payload, rules):
    one = decoder(rules=rules)
    data = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
    assert SECRET not in repr((one.decode(Message(RECEIVED, topic, data)), one.claims, one.changes))


@pytest.mark.parametrize("topic", ["a/key/cabinet01", "a/pin/13", "a/room=101/b", "a/switch:0", "a/token/dispenser"])
def test_an_ordinary_topic_stays(topic):
    (entry,) = decoded(topic, {"t": 1})
    assert entry.topic == entry.device == topic


@given(st.text('{}[]",:=<>\\ \n', max_size=8), st.text('{}[]",=<>\\ \n', max_size=8))
def test_a_rejected_payload_keeps_no_value(before, after):
    assert "same" not in shape(f"{before}sesame{after}".encode())
