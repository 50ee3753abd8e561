"""Users' rules, by the manual's own text."""

import json
import re
from pathlib import Path

import pytest

from quadwatch.domain.times import HOUR, MINUTE, iso
from quadwatch.operations.tuning.unmatched import unmatched
from quadwatch.rulebook import files
from support.console import run
from support.sensors import alerts, fed, fresh, told
from support.traffic import MONDAY, message

DOCS = Path(__file__).parents[2] / "docs"
BOTH_OPEN, CHANGES, _ = re.findall(r"```toml\n(.*?)```", (DOCS / "tasks/rules.md").read_text(), re.DOTALL)
FOR_EQUIPMENT, EXAMPLES = re.findall(r"```toml\n(.*?)```", (DOCS / "reference/rules.md").read_text(), re.DOTALL)
FIGHTING, HEATING_ONLY = "bas/chem/AHU-1", "bas/chem/AHU-2"


def valves(minutes_open):
    for minute in range(0, 300, 5):
        cooling = 70 if 60 <= minute < 60 + minutes_open else 0
        yield MONDAY + minute * MINUTE, FIGHTING, {"heating_valve_pct": 60, "cooling_valve_pct": cooling}
        yield MONDAY + minute * MINUTE, HEATING_ONLY, {"heating_valve_pct": 60}


def written(tmp_path, text):
    (path := tmp_path / "rules.toml").write_text(text)
    return path


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    written(folder, BOTH_OPEN + EXAMPLES)
    (folder / "new.toml").write_text(f'timezone = "UTC"\nrules_file = "rules.toml"\ndata_dir = "{folder}/data"\n')
    (folder / "old.toml").write_text('timezone = "UTC"\n')
    lines = (json.dumps({"time": time, "topic": topic, "payload": body}) for time, topic, body in valves(120))
    (folder / "traffic.jsonl").write_text("\n".join(lines))
    run("replay", folder / "traffic.jsonl", "--config", folder / "new.toml", "--data-dir", folder / "data")
    return folder


@pytest.mark.parametrize(("minutes", "expected"), [(55, []), (120, [("medium", "rule")])])
def test_both_valves_open_for_an_hour(tmp_path, minutes, expected):
    found = alerts([message(*each) for each in valves(minutes)], rules_file=written(tmp_path, BOTH_OPEN))
    assert told(found) == expected
    for first in found[:1]:
        assert first.updated_at == MONDAY + 2 * HOUR and found[-1].status == "resolved"
        assert "AHU-1 heats and cools at once: heating_valve_pct is 60" in first.summary


def test_a_rule_for_equipment_names_its_suspect(tmp_path):
    sent = [message(MONDAY + n * 600, FIGHTING, {"DA-T_c": 35, "SF-S": int(n > 36)}) for n in range(72)]
    (first,) = alerts(sent, rules_file=written(tmp_path, FOR_EQUIPMENT))
    assert first.updated_at > MONDAY + 9 * HOUR
    assert first.alert()["suspects"] == [{"device": FIGHTING, "part": "heating_valve"}]


def test_rules_shows_where_it_is_armed_and_what_it_lacks(site):
    (found,) = json.loads(run("rules", "both_valves_open", "--json", "--config", site / "new.toml").stdout)
    assert [each["device"] for each in found["armed"]] == [FIGHTING]
    assert [(each["device"], each["input"]) for each in found["lacking"]] == [(HEATING_ONLY, "cooling")]
    assert re.search(r"both_valves_open +medium .* 1 +cooling on 1", run("rules", "--config", site / "new.toml").stdout)


def test_its_examples_run(site):
    assert run("rules", "--test", "--config", site / "new.toml").stdout.count("passed") == 2


def test_why_tells_of_the_wait_and_of_the_incident(site):
    def why(time):
        return run("why", FIGHTING, "--at", iso(time), "--config", site / "new.toml").stdout

    waiting = r"signs of “Both valves open” from .*\. That alerts only once it has lasted .*\n  Quieted by: pending"
    assert re.search(waiting, why(MONDAY + 30 * MINUTE))
    assert "cooling_valve_pct read 70" in why(MONDAY + 150 * MINUTE) and "a task" in why(MONDAY + 150 * MINUTE)
    assert "AHU-1" in run("why", "bas/chem/AHU1", "--config", site / "new.toml", expect=1).stderr


@pytest.mark.slow
def test_a_backtest_tries_it_on_the_stored_log(site):
    compared = "--config", site / "old.toml", "--compare", site / "new.toml"
    assert "heats and cools at once" in run("backtest", *compared, "--data-dir", site / "data", "--json").stdout


def test_a_rule_that_binds_to_nothing_is_a_problem(tmp_path):
    pipeline = fresh(rules_file=written(tmp_path, BOTH_OPEN))
    fed(pipeline, [message(*each) for each in valves(0) if each[1] == HEATING_ONLY])
    (problem,) = unmatched(pipeline.site, (), 0.0)
    assert "both_valves_open watches nothing" in problem and "lacks the input cooling" in problem


def test_shipped_rules_are_changed_switched_off_and_copied(tmp_path):
    rules = files.in_force(files.all_rules(files.read(written(tmp_path, CHANGES))))
    assert rules["room_cold"].written.limit == 14 and "room_stuffy" not in rules
    assert (rules["archive_damp"].written.limit, rules["room_damp"].written.limit) == (60, 85)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("heating > 10", "heatng > 10", "line 4: when: heatng is no input of this rule; the nearest is heating"),
        ("heating > 10", "__import__('os')", "line 4: when: there is no function"),
        ("heating > 10", "heating > 10 %", "line 4: when: cannot read"),
        ("and cooling > 10", "or 30", "line 4: when: a number stands alone"),
        ("10 and cooling", "10 AND cooling", "line 4: when: write and, or and not in lower case"),
        ("for =", "limit = 3\nfor =", "line 5: limit: nothing in this rule uses it"),
        ('"1h"', "60", "line 5: for: expected a time with its unit"),
        ('"medium"', '"urgent"', "line 6: risk: write one of"),
        ("cooling position", "cooling postion", "line 3: inputs: cooling: postion is no quantity"),
        ("risk =", "rsik =", "line 6: rsik: a rule has no such key; the nearest is risk"),
        ("{since}", "{since", "line 7: say: a brace is not closed"),
    ],
)
def test_a_mistake_gets_its_line_and_its_cause(tmp_path, old, new, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        files.read(written(tmp_path, BOTH_OPEN.replace(old, new)))


def test_a_room_s_limit_in_fahrenheit_is_refused(tmp_path):
    with pytest.raises(ValueError, match="line 3: limit: it is in °C"):
        files.read(written(tmp_path, '[[rules]]\nid = "room_cold"\nlimit = 55'))


@pytest.mark.parametrize(("room", "expected"), [(70, []), (80, ["by more than 3.6 °F"])])
def test_a_partner_is_in_the_same_unit_and_a_limit_may_be_a_difference(tmp_path, room, expected):
    text = """[[rules]]
    id = "off"
    inputs = { air = "room temperature", wanted = "its set_point" }
    limit = 2
    when = "abs(air - wanted) > limit"
    say = "is off by more than {limit}"
    """
    sent = [message(MONDAY + n * 600, FIGHTING, {"room_temp_f": room, "room_temp_setpoint": 70}) for n in range(12)]
    assert [each.summary[-20:-1] for each in alerts(sent, rules_file=written(tmp_path, text))] == expected


def test_an_input_that_has_long_been_silent_is_unknown(tmp_path):
    sent = [message(MONDAY, FIGHTING, {"heating_valve_pct": 0, "cooling_valve_pct": 70})]
    sent += [message(MONDAY + n * HOUR, FIGHTING, {"heating_valve_pct": 60 * (n > 48)}) for n in range(1, 60)]
    assert told(alerts(sent, rules_file=written(tmp_path, BOTH_OPEN))) == []


def test_an_error_in_the_rules_loses_no_other_scoring(monkeypatch):
    pipeline = fresh()
    monkeypatch.setattr(pipeline.detectors.rules, "judge", lambda _: 1 / 0)
    with pytest.raises(AssertionError):  # `fed` refuses any failure
        fed(pipeline, [message(*each) for each in valves(0)])
    assert set(pipeline.detectors.failures) == {"physical"} and pipeline.bank.first_time(0) == MONDAY
