"""Real alarms are told by their own names, and other flags are none."""

import random

import pytest

from quadwatch.domain.events import Tick
from quadwatch.domain.times import DAY, HOUR, MINUTE
from support.engines import feed, opened_engine
from support.traffic import MONDAY, message

UNIT = "site/library/b12/unit"


@pytest.fixture
def told(tmp_path):
    """The minute, the risk and the alarm of each incident that these messages open, five minutes apart."""

    def run(*sent, every=5 * MINUTE, **settings):
        pairs = [each if isinstance(each, tuple) else (UNIT, each) for each in sent]
        messages = [message(MONDAY + n * every, *pair) for n, pair in enumerate(pairs)]
        with opened_engine(tmp_path, **settings) as engine:
            found = feed(engine, [*messages, Tick(messages[-1].received + 1)])
            assert not engine.pipeline.detectors.failures
        first = [each for each in found if each.revision == 1 and each.kind == "alarm"]
        return [
            (round((each.updated_at - MONDAY) / every), each.risk, each.conditions[0].cause.variant) for each in first
        ]

    return run


def announced(platform="binary_sensor", key="input", **more):
    config = {"state_topic": UNIT, "value_template": f"{{{{ value_json.{key} }}}}"} | more
    return f"homeassistant/{platform}/n/config", config


@pytest.mark.parametrize(
    ("attribute", "off", "on", "alarm"),
    [
        ("alarm", "none", "fire", "smoke"),
        ("alarm_type", "none", "gas", "gas"),
        ("alert", "OK", "Water leak in zone 3", "moisture zone 3"),
        ("SMOKE_DETECTOR_ALARM_STATUS", "IDLE_OFF", "PRIMARY_ALARM", "smoke"),
        ("smoke", "not_detected", "detected", "smoke"),
        ("leakage_status", "no leak", "leak", "moisture"),
        ("smoke", "ruhig", "alarm", "smoke"),
        ("gas", "none", "heavy", "gas"),
        ("Freezestat", "inactive", "active", "cold"),
        ("panic_button", False, True, "safety"),
        ("alarm_water", False, True, "moisture"),
        ("alarm_co", False, True, "carbon_monoxide"),
        ("leak_ch2", 0, 1, "moisture"),
        ("Water_Alarm", 0, 2, "moisture"),
        ("carbon_monoxide", 0, 180, "carbon_monoxide"),
    ],
)
def test_each_time_that_it_is_raised_it_pages(told, attribute, off, on, alarm):
    sent = [{attribute: value} for value in (off, off, off, on, on, off, on)]
    assert told(*sent) == [(3, "high", alarm), (6, "high", alarm)]


@pytest.mark.parametrize(
    "body",
    [
        {"burnGas": "on"},
        {"burner_state": "low fire"},
        {"hvac_action": "heat"},
        {"fuel_status": "gas"},
        {"smoke": "test"},
        {"status": "fire alarm test"},
        {"state": "no smoke"},
        {"frost": True},
    ],
)
def test_other_flags_and_words_are_no_alarm(told, body):
    assert told(body, body, body, body) == []


@pytest.mark.parametrize("glitches", [[2], [-1], [3, 3, 3], [65535], [2, 3, -1]])
@pytest.mark.parametrize("before", [[], [0, 0, 0]])
def test_no_stray_number_disarms_a_flag(told, before, glitches):
    sent = [{"smoke": value} for value in (*before, *glitches, 0, 1)]
    assert [each for each in told(*sent) if each[1] == "high"] == [(len(sent) - 1, "high", "smoke")]


def test_a_level_that_wavers_around_one_from_its_first_reading_is_no_alarm(told):
    rng = random.Random(1)
    assert told(*({"smoke": value} for value in (2, *rng.choices((0, 1, 2), k=600))), every=1) == []


@pytest.mark.parametrize("codes", [(1,), (0, 1), (1, 0), (1, 1, 1)])
def test_an_alarm_straight_after_a_stray_first_number_waits_for_two_minutes_at_most(told, codes):
    others = [("site/library/b12/clock", {"tick": n}) for n in range(12)]
    ((tenth, risk, alarm),) = told(*({"smoke": value} for value in (2, *codes)), *others, every=10)
    assert (risk, alarm) == ("high", "smoke") and tenth <= 12


def test_a_concentration_that_passes_one_is_no_alarm(told):
    assert told(*({"smoke": value} for value in (14, 9, 4, 2, 1, 0, 1))) == []


def test_an_unknown_code_is_a_task(told):
    assert told({"leak_ch1": 0}, {"leak_ch1": 2}) == [(1, "medium", "")]


def test_one_series_may_raise_one_alarm_after_another(told):
    words = ("normal", "tamper", "fire", "co alarm")
    assert [each[2] for each in told(*({"event": word} for word in words))] == ["tamper", "smoke", "carbon_monoxide"]


@pytest.mark.parametrize("body", [{"event": "smoke"}, {"smoke": True}])
def test_a_device_that_only_ever_raises_pages_after_each_quiet(told, body):
    assert len(told(body, body, body, every=DAY)) == 3


def test_a_flag_that_is_stuck_does_not_page_at_each_message(told):
    assert len(told(*[{"smoke": True}] * 30, every=HOUR)) == 2


@pytest.mark.parametrize("alarm", ["smoke", "gas", "safety", "heat", "tamper", "moisture", "carbon_monoxide"])
def test_discovery_alone_makes_an_alarm(told, alarm):
    assert told(announced(device_class=alarm), {"input": "ON"}) == [(1, "high", alarm)]


def test_announced_codes_count(told):
    sent = [{"input": code} for code in (0, 3, 0, 2)]
    found = told(announced(device_class="smoke", payload_on=2, payload_off=0), *sent)
    assert [each for each in found if each[1] == "high"] == [(4, "high", "smoke")]


def test_an_inverted_sensor_pages_when_it_is_wet(told):
    config = announced(key="water_leak", device_class="moisture", payload_on=False, payload_off=True)
    assert told(config, {"water_leak": True}, {"water_leak": False}) == [(2, "high", "moisture")]


@pytest.mark.parametrize("on", [True, 1])
def test_made_up_codes_disarm_nothing(told, on):
    config = announced(key="smoke", device_class="smoke", payload_on=999, payload_off=True)
    assert told(config, {"smoke": on}) == [(1, "high", "smoke")]


@pytest.mark.parametrize(
    ("config", "key"),
    [
        (announced(key="rain", device_class="moisture"), "rain"),
        (announced("switch", "humidity_alarm"), "humidity_alarm"),
    ],
)
def test_rain_and_a_switch_that_enables_an_alarm_are_none(told, config, key):
    assert told(config, *[{key: True}] * 5) == []


def test_a_list_of_codes_and_a_bacnet_object_name_their_alarms(told):
    codes = {"status": [{"code": "smoke_sensor_status", "value": "alarm"}]}
    point = {"objectName": "AHU-2 Freezestat", "presentValue": "active"}
    assert [each[2] for each in told(codes, ("bacnet/7/binaryInput_3", point))] == ["smoke", "cold"]


@pytest.mark.parametrize(
    ("topic", "body"),
    [("zigbee2mqtt/kitchen", {"co": 180}), (UNIT, {"co": 180}), (UNIT, {"co": {"value": 200, "unit": "mg/m³"}})],
)
def test_a_concentration_of_carbon_monoxide_is_a_danger(told, topic, body):
    assert [each[1:] for each in told(*[(topic, body)] * 9)] == [("high", "carbon_monoxide")]


@pytest.mark.parametrize(
    ("attribute", "word", "alarm"),
    [
        ("input", "leak", "moisture"),
        ("input", "Fire", "smoke"),
        ("input", "smoke", "smoke"),
        ("smoke", "smoek", "smoke"),
    ],
)
def test_a_plain_word_or_a_slip_in_the_spreadsheet_leaves_it_an_alarm(told, tmp_path_factory, attribute, word, alarm):
    (sheet := tmp_path_factory.mktemp("sheet") / "i.csv").write_text(
        f"device,attribute,quantity\n*,{attribute},{word}\n"
    )
    assert told({attribute: 1}, inventory=sheet) == [(0, "high", alarm)]


def test_a_full_table_of_series_hides_no_danger(told, monkeypatch):
    monkeypatch.setattr("quadwatch.inventory.registry.MAX_SERIES", 0)
    assert told({"smoke": True}) == [(0, "high", "smoke")]


@pytest.mark.parametrize(
    ("topic", "body", "alarm"),
    [
        ("zigbee2mqtt/x", {"action": "emergency"}, "safety"),
        (UNIT, {"event": "Smoke alarm kitchen"}, "smoke kitchen"),
        (UNIT, {"state": "Smoke detected in kitchen"}, "smoke kitchen"),
        (UNIT, {"type": "fire", "state": "alarm"}, "smoke"),
        (UNIT, {"state": "Feueralarm"}, "smoke"),
        (UNIT, {"state": "medical"}, "safety"),
        ("zwave/x/notification/endpoint_0/Heat_Alarm/Heat_sensor_status", {"value": 2}, "heat"),
        ("zwave/x/sensor_binary/endpoint_0/Water", {"value": True}, "moisture"),
        ("tele/x/SENSOR", {"ZbReceived": {"0x1234": {"Water": 1}}}, "moisture"),
        ("tele/x/SENSOR", {"ZbReceived": {"0x1234": {"CO": 1}}}, "carbon_monoxide"),
        ("stat/x/RESULT", {"Leak": {"Action": "ON"}}, "moisture"),
        ("bms/x/SA_Smk_Alm", 1, "smoke"),
        ("bas/chem/AHU-1", {"LT-A": "Alarm {alarm}"}, "cold"),
        ("bas/chem/AHU-1", {"LowTempAlarm": True}, "cold"),
        ("bas/chem/AHU-1", {"DA-SD": "Alarm {alarm}"}, "smoke"),
    ],
)
def test_makers_spell_an_alarm_in_many_ways(told, topic, body, alarm):
    assert told((topic, body)) == [(0, "high", alarm)]


@pytest.mark.parametrize(
    "sent",
    [
        [("zwave/x/notification/endpoint_0/Smoke_Alarm/Alarm_status", {"value": code}) for code in (0, 3, 6)],
        [("tele/x/SENSOR", {"BME680": {"Gas": ohms}}) for ohms in (98.2, 100.0)],
        [{"last_alarm": "fire"}],
        [{"alarm": "fire", "state": "cleared"}],
        [{"hvac_state": "emergency"}],
    ],
)
def test_a_test_a_level_and_a_memory_page_no_one(told, sent):
    assert [each for each in told(*sent) if each[1] == "high"] == []


@pytest.mark.parametrize("say", [lambda n: {"state": f"FIRE ALARM ZONE {n}"}, lambda n: {"event": "fire", "zone": n}])
def test_each_place_of_a_panel_is_a_danger_of_its_own(told, say):
    assert told(say(3), say(3), say(7), every=10) == [(0, "high", "smoke zone 3"), (2, "high", "smoke zone 7")]


def test_one_restored_zone_leaves_the_other_raised(tmp_path):
    texts = ["FIRE ALARM ZONE 3", "FIRE ALARM ZONE 7", "ZONE 3 RESTORED"]
    with opened_engine(tmp_path) as engine:
        feed(engine, [message(MONDAY + n, UNIT, {"state": text}) for n, text in enumerate(texts)])
        active = [each.cause.variant for each in engine.pipeline.tracker.conditions() if each.is_active]
        assert active == ["smoke zone 7"]
        assert engine.pipeline.disarming.armed() == {(UNIT, "state"): "smoke"}


def test_a_second_press_of_a_button_is_a_second_call(told):
    assert len(told({"action": "sos"}, {"action": "sos"})) == 2


def test_an_alarm_in_words_is_named_when_the_settings_ignore_it(tmp_path):
    with opened_engine(tmp_path) as engine:
        feed(
            engine, [message(MONDAY + n * MINUTE, UNIT, {"alarm": word}) for n, word in enumerate(["fire", "ok", "ok"])]
        )
    with opened_engine(tmp_path, ignore_topics=["site/#"]) as engine:
        feed(engine, [Tick(MONDAY + HOUR)])
        assert [(each.attribute, each.alarm) for each in engine.pipeline.disarming.unconfirmed()] == [
            ("alarm", "smoke")
        ]


def test_a_retained_alarm_with_a_later_time_is_a_new_one(tmp_path):
    def retained(at, stamp):
        return [message(MONDAY + at, UNIT, {"smoke": True, "time": MONDAY + stamp}, retain=True), Tick(MONDAY + at + 5)]

    with opened_engine(tmp_path) as engine:
        found = [feed(engine, retained(at, stamp)) for at, stamp in ((10, 5), (100, 5), (200, 190))]
    assert [sum(each.revision == 1 for each in own) for own in found] == [1, 0, 1]


def test_a_hard_limit_on_an_alarm_still_pages_as_a_limit(tmp_path):
    with opened_engine(tmp_path, hard_limits=[{"attribute": "water_leak", "max": 0}]) as engine:
        found = feed(engine, [message(MONDAY, UNIT, {"water_leak": True})])
    assert sorted(each.kind for each in found) == ["alarm", "limit"]


@pytest.mark.parametrize("state", ["ON", "OFF"])
def test_a_retained_alarm_that_came_just_before_its_discovery_message_pages_once(tmp_path, state):
    sent = [
        message(MONDAY, UNIT, {"input": state}, retain=True),
        message(MONDAY + 0.1, *announced(device_class="smoke"), retain=True),
    ]
    with opened_engine(tmp_path) as engine:
        found = feed(engine, [*sent, Tick(MONDAY + MINUTE)])
    assert [(each.risk, each.conditions[0].cause.variant) for each in found] == [("high", "smoke")] * (state == "ON")


@pytest.mark.parametrize(
    ("template", "off", "on"),
    [
        ("{{ 'ON' if value_json.input == 2 else 'OFF' }}", 1, 2),
        ('{{"OFF" if value_json.input == 1 else "ON"}}', 1, 0),
        ("{{ 'ON' if value_json['input'] | int > 0 else 'OFF' }}", 0, 1),
        ("{{ 'OFF' if value_json.input else 'ON' }}", True, False),
        ("{{ 'ON' if not value_json.input else 'OFF' }}", True, False),
        ("{% if value_json.input == 'Z7' %} ON {% else %} OFF {% endif %}", "Z0", "Z7"),
        ("{%- if value_json.input != 0 -%}\nON\n{%- else -%}\nOFF\n{%- endif -%}", 0, 1),
        ("{{ value_json.input == 'nass' }}", "trocken", "nass"),
        ("{{ 'ON' if value_json.input | int >= 3 else 'OFF' }}", "1", "4"),
        ("{{ value_json.input > 50 }}", 1, 60.5),
        ("{{ 'ON' if value_json.input < 0 else 'OFF' }}", 1, -1),
        ("{% if value_json.input != 'idle' %}ON{% else %}OFF{% endif %}", "idle", "zz"),
    ],
)
def test_a_template_that_compares_its_field_arms_it(told, template, off, on):
    config = announced(device_class="smoke", value_template=template)
    assert told(config, *({"input": value} for value in (off, off, on, off, on))) == [
        (3, "high", "smoke"),
        (5, "high", "smoke"),
    ]


def test_a_threshold_holds_for_a_level_that_has_varied_for_days(told):
    config = announced(device_class="gas", value_template="{{ value_json.input > 50 }}")
    levels = [{"input": 1 + n * 7 % 40 / 2} for n in range(150)]
    assert told(config, *levels, {"input": 70.5}, every=HOUR) == [(151, "high", "gas")]


@pytest.mark.parametrize(("first", "on"), [("{{ value_json.input }}", 1), ("{{ value_json.input > 50 }}", 60)])
def test_a_later_comparison_disarms_nothing(told, first, on):
    config, forged = (
        announced(device_class="smoke", value_template=t) for t in (first, "{{ value_json.input > 999 }}")
    )
    assert told(config, {"input": 0}, forged, {"input": on}) == [(3, "high", "smoke")]


@pytest.mark.parametrize(
    "template", ["{{ value_json.input * 2 > 40 }}", "{{ value_json.input == 1 and value_json.armed }}"]
)
def test_a_template_that_does_more_arms_nothing_and_is_a_problem_until_it_is_mended(tmp_path, template):
    with opened_engine(tmp_path) as engine:
        config = announced(device_class="smoke", value_template=template)
        assert not feed(engine, [message(MONDAY, *config), message(MONDAY + 1, UNIT, {"input": 1})])
        (problem,) = engine.pipeline.inventory.problems()
        assert f"{UNIT} input by a template that is not followed" in problem
        feed(engine, [message(MONDAY + 2, *announced(device_class="smoke"))])
        assert not engine.pipeline.inventory.problems()


@pytest.mark.parametrize("word", ["test", "Fehlercode7"])
def test_a_test_or_an_unknown_word_ends_no_danger_and_hides_no_later_one(tmp_path, word):
    with opened_engine(tmp_path) as engine:

        def dangers(minute, *words):
            sent = [message(MONDAY + (minute + n) * MINUTE, UNIT, {"smoke": each}) for n, each in enumerate(words)]
            found = feed(engine, [*sent, Tick(MONDAY + (minute + 20) * MINUTE)])
            return {each.id: each.status for each in found if each.risk == "high"}

        (first,) = raised = dangers(0, "ruhig", "alarm", word)
        assert raised == {first: "firing"}
        again = dangers(30, "alarm")
        assert again.pop(first) == "resolved" and [*again.values()] == ["firing"]
        assert dangers(60, "ruhig") == dict.fromkeys(again, "resolved")


def test_an_unknown_word_from_a_quiet_detector_is_a_task(told):
    assert told(*({"smoke": word} for word in ("ruhig", "ruhig", "pozar", "ruhig"))) == [(2, "medium", "")]


def test_a_series_that_has_given_levels_has_no_unknown_codes(told):
    rates = (0, 12, 35, 61, *[0] * 40, 8, 0)
    assert told(*({"fire1": rate} for rate in rates)) == [(1, "medium", "")]
