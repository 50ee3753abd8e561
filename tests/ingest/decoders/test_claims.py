import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import msgpack, to_builtins

from quadwatch.domain.meanings import Claim
from quadwatch.domain.rows import Message, Rejection, Row
from quadwatch.ingest.decoders import limits, told
from quadwatch.ingest.decoders.decoder import Tabled
from support.payloads import RECEIVED, decoder, replacements, values


def send(to, topic, payload):
    return to.decode(Message(RECEIVED, topic, (payload if isinstance(payload, str) else json.dumps(payload)).encode()))


def facts(one, source):
    """What has been claimed, by device and attribute."""
    found = {}
    for claim in map(to_builtins, one.claims):
        if claim.pop("source") == source:
            found.setdefault((claim.pop("device"), claim.pop("attribute", None)), {}).update(claim)
    return found


@pytest.mark.parametrize(
    ("topic", "payload", "units"),
    [
        ("d/x", "21,5 °C", {"x": "°C"}),
        ("d/x", "12 ug/m3", {"x": "µg/m³"}),
        ("d/x", "3rd floor", {}),
        ("d/x", {"value": 1, "unit": "degF"}, {"x": "°F"}),
        ("d/sensor/x/state", {"value": 1, "uom": "kwh"}, {"x": "kWh"}),
        ("d", {"x": {"value": 1, "unit": "C"}, "y": "64W", "z": 1}, {"x": "°C", "y": "W"}),
        ("d", {"readings": [{"name": "x", "v": 1, "unit": "lux"}]}, {"x": "lx"}),
        ("d", {"x": 1, "unit": "bar", "ok": True}, {"x": "bar"}),
        ("d", {"x": 1, "y": 2, "unit": "bar"}, {}),
        ("d", {"x": {"value": 1, "quality": 192, "unit": "bar"}}, {"x.value": "bar"}),
        ("d", {"flow": 1, "flow_max": 2, "flow_unit": "l/s"}, {"flow": "L/s"}),
        ("d", {"temperature": 1, "rh": 2, "tempUnit": "F"}, {"temperature": "°F"}),
        ("d", {"x": 1, "y": 2, "units": {"y": "Pa"}}, {"y": "Pa"}),
        ("d", {"attribute": "x", "value": 1, "unit": "V"}, {"x": "V"}),
        ("d", [{"bu": "Cel", "n": "x", "v": 1}, {"n": "y", "u": "%RH", "v": 1}], {"x": "°C", "y": "%"}),
        ("d", [{"bn": "d", "bu": "%RH", "v": 1}, {"u": "V", "v": 3}], {"value": "%", "value.V": "V"}),
        ("d", {"password": {"value": 1234, "unit": "W"}}, {}),
        ("homeassistant/d/x/unit_of_measurement", '"°C"', {"state": "°C"}),
        ("tele/d/SENSOR", {"A": {"Temperature": 1}, "TempUnit": "F"}, {"A.Temperature": "°F"}),
        ("stat/d/STATUS8", {"StatusSNS": {"A": {"DewPoint": 1}, "TempUnit": "C"}}, {"StatusSNS.A.DewPoint": "°C"}),
        ("tele/d/SENSOR", {"ENERGY": {"Total": 1, "Power": [2]}}, {"ENERGY.Total": "kWh", "ENERGY.Power.0": "W"}),
        ("shellies/d/relay/0/energy", "5", {"relay.0.energy": "Wmin"}),
        ("shellies/d/emeter/0/total", "5", {"emeter.0.total": "Wh"}),
        ("d/status/switch:0", {"aenergy": {"total": 5}}, {"switch:0.aenergy.total": "Wh"}),
        ("zigbee2mqtt/d", {"battery": 90, "voltage": 3000}, {"battery": "%"}),
    ],
)
def test_units_in_messages(topic, payload, units):
    one = decoder()
    send(one, topic, payload)
    assert {attribute: said["unit"] for (_, attribute), said in facts(one, "message").items()} == units


@pytest.mark.parametrize(
    ("topic", "payload", "context"),
    [
        ("tele/d/SENSOR", {"ESP32": {"Temperature": 50}}, "device"),
        ("shellies/d/temperature", "50", "device"),
        ("d/status/switch:0", {"temperature": {"tC": 50}}, "device"),
        ("zigbee2mqtt/d", {"device_temperature": 50}, "device"),
        ("shellies/d/sensor/temperature", "20", None),
        ("d/status/temperature:0", {"tC": 20}, None),
    ],
)
def test_a_chip_is_not_a_room(topic, payload, context):
    one = decoder()
    send(one, topic, payload)
    assert [(claim.quantity, claim.context) for claim in one.claims] == [("temperature", context)]


def test_only_news_is_claimed():
    one = decoder()
    for payload in ("940 W", "950 W", "1.05 kW", "1.1 kW", "12", "900 W"):
        send(one, "d/x", payload)
        send(one, "homie/h/n/p/$unit", "W")
        send(one, "homie/h/n/p/$name", "Load")
    assert [claim.unit for claim in one.claims if claim.device == "d"] == ["W", "kW", "W"]
    assert len(one.claims) == 5


def test_invented_series_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(told, "MAX_SUBJECTS", 10)
    seen, claims = told.Told(), [Claim("message", str(n), "x", unit="W") for n in range(100)]
    assert all(map(seen.is_news, claims))
    assert not seen.is_news(claims[-1]) and seen.is_news(claims[0])


def test_a_table_claims_once_and_under_the_name_that_a_rule_gives():
    one = decoder(rules=[{"topic": "logger", "device": "freezer"}])
    claims = [Claim("message", "logger", "t", unit="°C")]
    for _ in range(2):
        one.decode(Tabled(RECEIVED, "logger", b"", rows=[Row(RECEIVED, "t", 1)], claims=claims))
    assert one.claims == [Claim("message", "freezer", "t", unit="°C")]


SENSOR = "homeassistant/sensor/n/a/config"
LAMP = {"features": [{"type": "numeric", "property": "level", "access": 7, "unit": "%"}]}
VOLTS = {"type": "numeric", "property": "voltage", "access": 1, "unit": "mV", "label": "Voltage"}
DISCOVERY = [
    (
        SENSOR,
        {"~": "n", "stat_t": "~/sensor/a/state", "dev_cla": "pm25", "name": "Air", "dev": {"name": "N", "sa": "301"}},
        {("n", "a"): {"quantity": "pm25", "label": "Air"}, ("n", None): {"name": "N", "room": "301"}},
    ),
    (
        SENSOR,
        {"stat_t": "tele/p/SENSOR", "val_tpl": "{{value_json['ENERGY'].Power[1] | float(0)}}", "unit_of_meas": "W"},
        {("p", "ENERGY.Power.1"): {"unit": "W"}},
    ),
    (
        SENSOR,
        {"stat_t": "a/b", "val_tpl": "{{ value_json.t / 10 }}", "unit_of_meas": "°C", "dev": {"name": "N"}},
        {("a/b", None): {"name": "N"}},
    ),
    (
        "homeassistant/binary_sensor/n/config",
        {"stat_t": "a/dry", "dev_cla": "moisture", "name": "Leak", "pl_on": "false", "pl_off": "true"},
        {("a", "dry"): {"quantity": "moisture", "role": "alarm", "label": "Leak", "on": False, "off": True}},
    ),
    (
        "homeassistant/device/n/config",
        {
            "dev": {"name": "N"},
            "state_topic": "a/b",
            "cmps": {"1": {"p": "sensor", "dev_cla": "humidity", "val_tpl": "{{ value_json.get('h', 0) }}"}},
        },
        {("a/b", "h"): {"quantity": "humidity"}, ("a/b", None): {"name": "N"}},
    ),
    (
        "homeassistant/climate/n/config",
        {"temp_stat_t": "a/want", "temp_unit": "F"},
        {("a", "want"): {"quantity": "temperature", "unit": "°F", "role": "set_point"}},
    ),
    (
        "zigbee2mqtt/bridge/devices",
        [{"friendly_name": "a/b", "ieee_address": "0x1", "definition": {"exposes": [LAMP, VOLTS]}}],
        {("a/b", "level"): {"unit": "%"}, ("a/b", "voltage"): {"unit": "mV", "label": "Voltage"}},
    ),
    (
        "zigbee2mqtt/bridge/response/device/rename",
        {"status": "ok", "data": {"from": "0x1", "to": "hall"}},
        {("hall", None): {"renamed_from": "0x1"}},
    ),
    (
        "tasmota/discovery/A4CF12A1B2C3/config",
        {"dn": "Tasmota", "fn": ["Freezer", None], "t": "p", "ft": "lab/%topic%/%prefix%/"},
        {("lab/p", None): {"name": "Freezer"}},
    ),
    ("homie/h/$name", "Probe", {("h", None): {"name": "Probe"}}),
    ("homie/h/n/p/$unit", "°F", {("h", "n.p"): {"unit": "°F"}}),
    (
        "homie/5/h/$description",
        {"name": "Probe", "nodes": {"n": {"properties": {"p": {"unit": "Pa"}}}}},
        {("h", None): {"name": "Probe"}, ("h", "n.p"): {"unit": "Pa"}},
    ),
    (
        "application/1/device/a8/event/up",
        {"deviceInfo": {"deviceName": "e", "tags": {"Building": "Library", "room": "2.16"}}},
        {("e", None): {"building": "Library", "room": "2.16"}},
    ),
]


@pytest.mark.parametrize(("topic", "payload", "expected"), DISCOVERY)
def test_discovery(topic, payload, expected):
    one = decoder()
    assert values(send(one, topic, payload)) == {}
    assert facts(one, "discovery") == expected


@settings(max_examples=25)
@given(st.sampled_from([None, True, -1, 1.5, "", "~", "{{", "x" * 2_000, [], [{}], {}, {"a": None}]))
def test_any_value_in_any_place_of_discovery(other):
    one = decoder()
    for topic, payload, _ in DISCOVERY:
        for changed in replacements(payload, other):
            result = send(one, topic, changed)
            assert not isinstance(result, Rejection) or result.reason != "decoder_error", changed
    assert msgpack.decode(msgpack.encode(one.claims), type=list[Claim]) == one.claims


def test_discovery_follows_the_rules():
    one = decoder(rules=[{"topic": "z/#", "family": "zigbee2mqtt"}, {"topic": "z/a/#", "device": "sump"}])
    send(one, "z/bridge/devices", [{"friendly_name": "a", "definition": {"exposes": [VOLTS]}}])
    assert list(facts(one, "discovery")) == [("sump", "voltage")]


def test_a_large_network_is_described_and_a_larger_message_refused():
    one, network = decoder(), [{"friendly_name": "a", "description": "Hall", "padding": "x" * limits.LARGEST_PAYLOAD}]
    send(one, "zigbee2mqtt/bridge/devices", network)
    assert one.claims == [Claim("discovery", "a", name="Hall")]
    assert send(one, "zigbee2mqtt/bridge/devices", network * 9).reason == "too_large"


def test_a_rename_while_the_gateway_was_down_is_seen():
    before = decoder()
    send(before, "zigbee2mqtt/bridge/devices", [{"friendly_name": "old", "ieee_address": "0x1"}])
    after = decoder(before.changes)
    send(after, "zigbee2mqtt/bridge/devices", [{"friendly_name": "new", "ieee_address": "0x1"}])
    assert after.claims == [Claim("discovery", "new", renamed_from="old")]


def announce(to, state_topic, topic):
    config = {"stat_t": state_topic, "val_tpl": "{{ value_json.t }}"}
    send(to, SENSOR, config | {"avty": [{"t": topic, "pl_avail": "up", "pl_not_avail": "down"}]})


def test_an_announced_availability_topic_adds_a_row_and_takes_none_away():
    before = decoder()
    announce(before, "a/env", "a/link")
    entries = send(decoder(before.changes), "a/link", "down")
    assert {entry.device: values([entry]) for entry in entries} == {"a": {"link": "down"}, "a/env": {"online": False}}


@pytest.mark.parametrize("state_topics", [["a/one", "a/two"], ["elsewhere/env"]])
def test_a_shared_or_a_strangers_availability_topic_speaks_for_no_one(state_topics):
    one = decoder()
    for state_topic in state_topics:
        announce(one, state_topic, "a/link")
    assert values(send(one, "a/link", "up")) == {"link": "up"}


def things_stack(application, eui):
    ids = {"device_id": "probe", "dev_eui": eui}
    return f"v3/{application}@ttn/devices/probe/up", {"end_device_ids": ids, "uplink_message": {"f_cnt": 1}}


def chirpstack(application, eui):
    info = {"deviceName": "probe", "applicationName": application}
    return f"application/id-{application}/device/{eui}/event/up", {"deviceInfo": info}


@pytest.mark.parametrize("uplink", [things_stack, chirpstack])
def test_equal_lorawan_names_in_two_applications_are_two_devices(uplink):
    before = decoder()
    assert send(before, *uplink("air", "01"))[0].device == "probe"
    after = decoder(before.changes)
    sent = [("water", "02"), ("air", "01"), ("water", "02"), ("moved", "01")]
    assert [send(after, *uplink(*each))[0].device for each in sent] == ["water/probe", "probe", "water/probe", "probe"]


def test_a_topic_can_be_announced_after_its_first_messages():
    one = decoder()
    send(one, "a/link", "1")
    send(one, SENSOR, {"stat_t": "a/t", "avty_t": "a/link", "pl_avail": 1, "pl_not_avail": 0})
    assert [values(send(one, "a/link", word))["online"] for word in "010"] == [False, True, False]
