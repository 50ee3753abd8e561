"""Values as Niagara, BACnet and Modbus gateways send them."""

import json

import pytest

from quadwatch.domain.rows import Message
from support.payloads import RECEIVED, decoder

OWN = "bacnet/dev1/analogInput_3"


def send(to, topic, payload):
    data = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
    return {row.attribute: row.value for entry in to.decode(Message(RECEIVED, topic, data)) for row in entry.rows}


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("72.1 °F {ok}", 72.1, "°F"),
        ("72.1 °F {overridden} @ 8", 72.1, "°F"),
        ("-3,5 °C {alarm,unackedAlarm}", -3.5, "°C"),
        ("450 cfm {ok} @ def", 450, "ft³/min"),
        ("12 tR {ok}", 12, "tR"),
        ("true {ok}", True, None),
        ("Running {ok}", "Running", None),
        ("true {fault,alarm}", True, None),
        ("999.0 °F {fault,alarm}", None, None),
        ("72.1 °F {down,stale}", None, None),
        ("false {disabled}", None, None),
        ("- {null}", None, None),
        ("see {note}", "see {note}", None),
    ],
)
def test_niagaras_text(text, value, unit):
    for topic, payload in (("vav/x", text), ("vav", {"x": text})):
        one = decoder()
        assert send(one, topic, payload) == ({} if value is None else {"x": value})
        assert [claim.unit for claim in one.claims if claim.unit] == [unit] * bool(unit)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"statusFlags": [1, 0, 1, 0]}, {"statusFlags": [0, 1, 0, 0]}),
        ({"statusFlags": "0000"}, {"statusFlags": "0001"}),
        ({"status-flags": "{F,F,F,F}"}, {"status-flags": "{T,T,F,F}"}),
        ({"status_flags": ["overridden"]}, {"status_flags": ["out-of-service"]}),
        ({"statusFlags": {"fault": False}}, {"statusFlags": {"fault": True}}),
        ({"outOfService": False}, {"outOfService": True}),
        ({"reliability": "no-fault-detected"}, {"reliability": "open-loop"}),
        ({"reliability": 0}, {"reliability": 4}),
        ({"status": "{ok}"}, {"status": "{stale}"}),
    ],
)
def test_a_status_disowns_a_value_however_long_the_topic_has_been_good(good, bad):
    for wrapped in (lambda point: point, lambda point: {"a": point}, lambda point: [point | {"objectName": "ZN-T"}]):
        one = decoder()
        for _ in range(20):
            assert 71.5 in send(one, OWN, wrapped({"presentValue": 71.5} | good)).values()
        assert 71.5 not in send(one, OWN, wrapped({"presentValue": 71.5} | bad)).values()


def test_a_contact_in_alarm_is_heard_though_it_is_at_fault():
    assert send(decoder(), OWN, {"presentValue": "active", "statusFlags": "1100"})["presentValue"] == "active"


def test_a_devices_own_status_word_disowns_nothing():
    assert send(decoder(), "blind", {"value": 40, "status": "down"})["value"] == 40


def test_objects_that_share_a_topic_are_named_by_object_name():
    one = decoder()
    points = [{"objectName": "ZN-T", "presentValue": 71, "units": 64}, {"objectName": "SF-S", "presentValue": "active"}]
    both = {"ZN-T": 71, "SF-S": "active"}
    assert send(one, "bms/ahu1", points[0]) | send(one, "bms/ahu1", points[1]) == both
    assert send(one, "bms/ahu1", points) == send(one, "bms/ahu1", {"objects": points}) == both
    assert [(claim.attribute, claim.unit) for claim in one.claims] == [("ZN-T", "°F")]


@pytest.mark.parametrize("topic", [OWN, "bacnet/dev1/AI/3", "bms/ahu1/zn_t"])
def test_an_object_with_its_own_topic_keeps_its_series_and_gains_its_name(topic):
    one, point = decoder(), {"objectName": "ZN-T", "presentValue": 71, "outOfService": 0, "units": "degreesFahrenheit"}
    assert send(one, topic, point)["presentValue"] == 71
    assert {claim.name or claim.label or claim.unit for claim in one.claims} == {"ZN-T", "°F"}


def test_a_factor_is_applied_if_it_is_a_power_of_ten():
    assert send(decoder(), "d", {"t": {"val": 652, "unit": "°C", "factor": 0.1, "max": 900}}) == {"t": 65.2}
    assert send(decoder(), "d", {"p": {"value": 230, "factor": 0.95}}) == {"p.value": 230, "p.factor": 0.95}
