"""What each fault in equipment wastes, against a sum done by hand. 9,000 m³/h of air takes 3 kW for each kelvin."""

import pytest

from quadwatch.rulebook import files
from support.sensors import alerts, fed, fresh, is_working, sensor, wavy

AHU, BOX = "bas/chem/AHU-1", "bas/chem/VAV-101"
RUNS = {"SF-S": 1, "SA-F_m3h": 9000}
PASSES = {"MA-T_c": 14, "DA-T_c": 23, "HTG-O": 0}
REHEATS = {"ZN-T_c": 23, "DA-T_c": 33, "HTG-O": 0}
FIGHTS = {"MA-T_c": 20, "DA-T_c": 14, "HTG-O": 40, "CLG-O": 70}
CASES = {
    "heating valve": (AHU, RUNS | PASSES, {"heating": 8 * 3 * 24}),
    "in cfm": (AHU, PASSES | {"SA-F_cfm": 5297}, {"heating": 8 * 3 * 24}),
    "no flow": (AHU, PASSES, None),
    "a flow in no known unit": (AHU, PASSES | {"SA-F": 9000}, None),
    "cooling valve": (AHU, RUNS | {"MA-T_c": 22, "DA-T_c": 13, "CLG-O": 0}, {"cooling": 10 * 3 * 24}),
    "fight": (AHU, RUNS | FIGHTS | {"preheat_temp_c": 26}, {"heating": 6 * 3 * 24, "cooling": 6 * 3 * 24}),
    "fight with no probe between the coils": (AHU, RUNS | FIGHTS, None),
    "no free cooling": (
        AHU,
        RUNS | {"MA-T_c": 21, "RA-T_c": 22, "OA-T_c": 15, "DA-T_c": 13, "OAD-O": 100, "CLG-O": 50},
        {"cooling": 6 * 3 * 24},
    ),
    "too much outdoor air": (
        AHU,
        RUNS | {"MA-T_c": 3, "RA-T_c": 22, "OA-T_c": 2, "DA-T_c": 16, "OAD-O": 20, "HTG-O": 50},
        {"heating": 12 * 3 * 24},  # all that the coil gives, since the right mix would be at 18 °C
    ),
    "reheat": (BOX, REHEATS | {"SA-F_cfm": 353}, {"heating": 10 * 0.2 * 24}),
    "reheat in no known unit": (BOX, REHEATS | {"SA-F": 353}, None),
}


def last_waste(messages):
    output = fed(fresh(), messages)
    latest = max([*output.incidents, *output.refreshed], key=lambda each: each.conditions[0].seen_at)
    assert latest.kind == "fault"
    return latest.conditions[0].waste


def lively(points, day):
    return {name: wavy(value, 0.1, day) if name.endswith("_c") else value for name, value in points.items()}


@pytest.mark.parametrize("case", CASES)
def test_a_fault_s_waste_is_what_its_air_carries(case):
    device, points, expected = CASES[case]
    waste = last_waste(sensor(device, 1.5, lambda day: lively(points, day), 900))
    assert (waste and dict(waste.uses)) == (expected and pytest.approx(expected, rel=0.06))
    assert waste is None or waste.assumed


def test_a_fan_that_is_left_on_wastes_its_power_in_the_unoccupied_hours():
    points = sensor(AHU, 9, lambda day: {"OCC-C": int(is_working(day)), "SF-S": 1, "SF-KW": wavy(4, 0.1, day)}, 900)
    assert dict(last_waste(points).uses) == pytest.approx({"electricity": 4 * (168 - 45) / 7}, rel=0.06)


def test_prices_change_no_incident():
    traffic = sensor(AHU, 1, lambda day: lively(RUNS | PASSES, day), 900)
    assert alerts(traffic, prices={"currency": "EUR", "heating": 0.1}) == alerts(traffic) != []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('waste.gas = "1"', "one for each of heating, cooling, electricity, water"),
        ('waste = { water = "1", heating = "2" }', "water or energy"),
        ('waste_grows_with = "wind"', "names an input"),
    ],
)
def test_a_waste_that_cannot_be_priced_is_refused(line, cause, tmp_path):
    (path := tmp_path / "rules.toml").write_text(f'[[rules]]\nid = "meter_excess"\n{line}\n')
    with pytest.raises(ValueError, match=f"line 3: .*{cause}"):
        files.read(path)
