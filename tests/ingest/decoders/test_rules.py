import pytest
from pydantic import ValidationError

from support.payloads import decoded, decoder, values

SITE = [{"topic": "site/{building}/{room}/{device}"}]


@pytest.mark.parametrize(
    ("below", "payload", "expected"),
    [
        ("", {"co2": 600, "device": "someone-else"}, {"co2": 600}),
        ("", "21.5", {"value": 21.5}),
        ("", {"value": 2, "unit": "W"}, {"value": 2}),
        ("/co2", "600", {"co2": 600}),
        ("/set", {"level": 1}, {"level": 1}),
        ("/level/set", "1", {"level": 1}),
        ("/ch1/power", "5", {"ch1.power": 5}),
        ("/ch2", {"power": 5}, {"ch2.power": 5}),
        ("/status", "offline", {"online": False}),
        ("/sensor/noise/state", "40", {"noise": 40}),
    ],
)
def test_a_pattern_names_the_device_and_its_zone(below, payload, expected):
    (entry,) = decoded(f"site/alder/101/probe{below}", payload, rules=SITE)
    assert (entry.device, entry.zone, entry.bound) == ("alder/101/probe", "alder/101", False)
    assert values([entry]) == expected


def test_templates_rearrange_levels():
    rule = {"topic": "{attribute}/{n}/{room}", "device": "meter-{n}", "zone": "birch/{room}"}
    (entry,) = decoded("power/7/204", "5", rules=[rule])
    assert (entry.device, entry.zone, values([entry])) == ("meter-7", "birch/204", {"power": 5})


@pytest.mark.parametrize(
    ("rule", "principal", "bound"),
    [
        ({"topic": "campus/+/+/{principal}/#"}, "anna", True),
        ({"topic": "campus/+/+/{login}/feedback", "principal": "{login}"}, "anna", True),
        ({"topic": "campus/#", "principal": "kiosk"}, "kiosk", False),
        ({"topic": "elsewhere/{principal}/#"}, "forged", False),
    ],
)
def test_only_a_topic_level_binds_the_principal(rule, principal, bound):
    label = {"principal": "forged", "activity": "meeting", "occupancy": 3}
    (entry,) = decoded("campus/alder/101/anna/feedback", label, rules=[rule])
    assert ({row.principal for row in entry.rows}, entry.bound) == ({principal}, bound)
    assert (entry.device, entry.zone) == ("campus/alder/101/anna", "campus/alder/101")


@pytest.mark.parametrize(
    ("pattern", "family", "topic", "payload", "device", "expected"),
    [
        ("+/z2m/#", "zigbee2mqtt", "n/z2m/a/lamp/availability", {"state": "online"}, "a/lamp", {"online": True}),
        ("ha/#", "home-assistant", "ha/sensor/x/state", "4", "sensor.x", {"state": 4}),
        ("phones/#", "owntracks", "phones/u/p", {"_type": "lwt"}, "u/p", {"online": False}),
        ("frigate/#", "json", "frigate/stats", {"fps": 5}, "frigate/stats", {"fps": 5}),
        ("labels/#", "feedback", "labels/101", "meeting", "labels/101", {"activity": "meeting"}),
    ],
)
def test_a_rule_forces_a_family(pattern, family, topic, payload, device, expected):
    (entry,) = decoded(topic, payload, rules=[{"topic": pattern, "family": family}])
    assert (entry.family, entry.device, values([entry])) == (family, device, expected)


def test_rules_combine_and_the_zones_table_stands_above_them():
    rules = [{"topic": "tele/#", "zone": "lab/1"}, {"topic": "tele/{principal}/#", "zone": "lab/2"}]
    (entry,) = decoded("tele/bench3/SENSOR", {"W": 1}, rules=rules)
    assert (entry.zone, entry.rows[0].principal) == ("lab/1", "bench3")
    assert decoded("tele/bench3/SENSOR", {"W": 1}, rules=rules, zones={"lab/3": ["bench*"]})[0].zone == "lab/3"
    assert decoded("bench3", {"W": 1}, zones={"lab/3": ["bench*"]})[0].zone == "lab/3"


def test_topics_and_attributes_are_ignored():
    assert decoded("a/map", b"\xfe", ignore_topics=["+/map"]) == []
    assert values(decoded("a/b", {"rssi": 1, "t": 2}, ignore_attributes=["rs*"])) == {"t": 2}
    rules = [{"topic": "a/#", "ignore_attributes": ["t"]}]
    assert values(decoded("a/b", {"rssi": 1, "t": 2}, rules=rules)) == {"rssi": 1}
    assert values(decoded("b/b", {"t": 2}, rules=rules)) == {"t": 2}


@pytest.mark.parametrize(
    "rule",
    [
        {"topic": "a/#/b"},
        {"topic": "a/room-{n}"},
        {"topic": "{a}/{a}"},
        {"topic": "a/{b}", "zone": "{c}"},
        {"topic": "a", "family": "morse"},
    ],
)
def test_a_bad_rule_is_refused(rule):
    with pytest.raises(ValidationError):
        decoder(rules=[rule])
