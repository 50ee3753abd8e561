import pytest

from quadwatch.domain.errors import UsageError
from quadwatch.domain.meanings import Claim, Place
from quadwatch.operations.inventory import listing
from quadwatch.settings.load import load
from support.inventory import Bench

PROBE = "campus/alder/101/probe"


@pytest.fixture
def sheet(tmp_path):
    def write(text, encoding="utf-8"):
        (path := tmp_path / "inventory.csv").write_bytes(text.encode(encoding))
        return path

    return write


def lines(bench):
    inventory, devices = bench.inventory, bench.registry.devices
    return [line for name in listing.names(inventory, devices) for line in listing.lines_of(inventory, devices, name)]


def test_whole_names_stand_above_patterns_and_both_above_claims(sheet):
    text = f"device,attribute,quantity,unit,context\n{PROBE},x2,,,-\ncampus/*,x?,temperature,degF,Cold storage\n"
    bench = Bench(inventory=sheet(text))
    bench.claim(Claim("discovery", PROBE, "x1", "power", "W"))
    bench.send(PROBE, {"x1": 1, "x2": 1, "x10": 1})
    found = [(line["quantity"], line["unit"], line["context"], line["source"]) for line in lines(bench)]
    wanted = [
        ("temperature", "°F", "cold_storage", "spreadsheet"),
        (None,) * 4,
        ("temperature", "°F", None, "spreadsheet"),
    ]
    assert found == wanted


def test_the_user_may_switch_an_alarm_off(sheet):
    bench = Bench(inventory=sheet("device,attribute,quantity\n*,smoke,-\n"))
    assert bench.inventory.meaning(PROBE, "smoke").role == "measured"


def test_a_row_that_matches_nothing_is_a_problem_until_it_does(sheet):
    bench = Bench(inventory=sheet(f"device,attribute,quantity\n{PROBE},x,temperture\nlab*,y,power\n"))
    bench.send(PROBE, {"x": 1})
    assert bench.inventory.problems() == [
        "line 3 of the inventory matches nothing: lab* y",
        "line 2 of the inventory has the quantity temperture; did you mean temperature?",
    ]
    bench.send("lab2", {"y": 1})
    assert len(bench.inventory.problems()) == 1


def test_what_is_written_reads_back_the_same_and_stays_text(sheet):
    def filled(bench):
        bench.claim(Claim("discovery", "*", name="=cmd|' /c calc'!A0", room='-1, "east"'))
        for device in (PROBE, "*", "@plug", "'=x"):
            bench.send(device, {"co2": 500, "+x": 1, "Temp (°C)": 20, "smoke": False})
        return [{key: value for key, value in line.items() if "source" not in key} for line in lines(bench)]

    before = filled(first := Bench())
    text = "".join(listing.as_csv(lines(first)))
    assert not any(f",{mark}" in text or f"\n{mark}" in text for mark in "=+@")
    assert filled(second := Bench(inventory=sheet(text))) == before
    assert second.inventory.problems() == []


@pytest.mark.parametrize("rooms", [("102", "101", "101"), ("101", "102"), ("102", "101"), ("103", "102", "103")])
def test_a_room_edited_on_one_row_of_a_device_counts(sheet, rooms):
    bench = Bench(
        inventory=sheet("device,attribute,room\n" + "".join(f"{PROBE},x{n},{r}\n" for n, r in enumerate(rooms)))
    )
    assert bench.inventory.place(PROBE, "campus/alder/101") == Place(None, "alder", "102")
    assert bench.inventory.zone(PROBE, "campus/alder/101") == "campus/alder/102"


def test_a_changed_spreadsheet_is_reported_after_a_restart(sheet):
    bench = Bench()
    bench.send(PROBE, {"x": 1, "y": 1})
    changed = Bench(inventory=sheet("device,attribute,quantity\n*,x,pressure\n"))
    changed.registry.load(bench.registry.dump())
    changed.inventory.load(bench.inventory.dump())
    assert changed.review() == [(PROBE, "x")]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Device;Attribute;Unit;Notes\r\nd;x;°F;by the door\r\n;;;\r\n", "utf-8-sig"),
        ("device\tattribute\tunit\nd\tx\t°F\n", "utf-16"),
        ("sep=,\nOur sensors\n\nunit, device, attribute\n °F , d , x\n", "utf-8"),
    ],
)
def test_files_as_people_save_them(sheet, text, encoding):
    assert Bench(inventory=sheet(text, encoding)).inventory.meaning("d", "x").unit == "°F"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("device,context\nd,cellar\n", "line 2: 'cellar' is not a context"),
        ("device,attribute,quantitiy\nd,x,power\n", "did you mean quantity"),
        ("device,room\n,101\n", "line 2: the device is missing"),
        ("device,name\nd,Probe, east\n", "line 2: it has more cells"),
        ("d,x,power\n", "needs a header row"),
        ("device,former_device\nd*,e\n", "whole names"),
        ("device,unit\nd,°C\n", "save it as CSV UTF-8"),
    ],
)
def test_a_bad_file_names_its_cause(sheet, text, cause):
    with pytest.raises(UsageError, match=cause):
        load(inventory=sheet(text, "cp1252"))


def test_a_unit_that_would_leave_a_temperature_without_limits_is_a_problem(sheet):
    bench = Bench(inventory=sheet("device,attribute,quantity,unit\nd,x,temperature,Celcius\nd,y,temperature,deg C\n"))
    bench.send("d", {"x": 1, "y": 1})
    (problem,) = bench.inventory.problems()
    assert problem.startswith("line 2 of the inventory has temperature in Celcius; write one of °C, °F, K")
