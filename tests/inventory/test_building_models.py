"""Brick and Haystack. Each file in models/ describes the same building."""

import json
from pathlib import Path

import pytest

from quadwatch.domain.errors import UsageError
from quadwatch.inventory.building_model import BuildingModel
from quadwatch.settings.changes import change
from quadwatch.settings.load import load
from quadwatch.settings.modelled import ModelPoint
from support.console import run
from support.inventory import Bench, learn
from support.traffic import MONDAY, message

MODELS = sorted(Path(__file__).with_name("models").iterdir())
TURTLE = next(each for each in MODELS if each.suffix == ".ttl")


@pytest.mark.parametrize("saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.name)
def test_a_model_gives_meanings_equipment_and_what_serves_what(tmp_path, model, saved):
    (path := tmp_path / model.name).write_text(model.read_text("utf-8"), saved[0], newline=saved[1])
    bench = Bench(building_models=[path])
    bench.send("bas/N1", {"AI1": 1, "AO1": 1})
    bench.send("bas/N9/AI1", {"presentValue": 1})
    bench.send("bas/büro_7", {"Q": 1})
    bench.send("bas/other", {"Q": 1})
    inventory = bench.inventory
    supply, valve = inventory.meaning("bas/N1", "AI1"), inventory.meaning("bas/N1", "AO1")
    assert (supply.quantity, supply.part, supply.unit) == ("temperature", "supply_air", "°F")
    assert (valve.quantity, valve.part, valve.role) == ("position", "cooling", "command")
    assert inventory.sources("bas/N1", "AI1")["quantity"] == "model"
    assert (inventory.meaning("bas/büro_7", "Q").context, inventory.meaning("bas/other", "Q").context) == ("room", None)
    assert inventory.equipment_of("bas/N1", "AO1").kind == "air_handler"
    assert (inventory.served_by("North"), inventory.serves("North")) == (["Big chiller"], ["bas/büro_7"])
    assert [point.title for point in inventory.unmatched()] == ["Gone 4"]
    assert ["1 of the building model's 5 points" in problem for problem in inventory.problems()] == [True]


def test_a_models_plain_alarm_hides_no_smoke(tmp_path):
    (path := tmp_path / "m.ttl").write_text("<urn:b#Smoke_1> a <urn:brick#Alarm> .")
    assert Bench(building_models=[path]).inventory.alarm("panel", "Smoke_1") == "smoke"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.ttl", "@prefix : <urn:a#> .\n:a :b nonsense .", "line 2 is not Turtle"),
        ("m.ttl", '@prefix : <urn:a#> .\n:a :b "cut', "not Turtle"),
        ("m.ttl", "", "no points"),
        ("m.json", '{"rows": [', "line 1"),
        ("m.json", '{"rows": 3}', "no Haystack grid"),
        ("m.zinc", 'ver:"3.0"\nid,dis\n@a,"open', "line 3: a quote"),
        ("m.xml", "<a/>", "must end in .ttl"),
    ],
)
def test_a_model_that_cannot_be_read_is_refused_with_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    (config := tmp_path / "q.toml").write_text(f'building_models = ["{name}"]')
    with pytest.raises(UsageError, match=cause):
        load(config)


def test_a_reload_sees_a_changed_model(tmp_path):
    (path := tmp_path / "m.ttl").write_bytes(TURTLE.read_bytes())
    (config := tmp_path / "q.toml").write_text('building_models = ["m.ttl"]')
    before = load(config)
    path.write_bytes(TURTLE.read_bytes().replace(b"Gone", b"Here"))
    assert change(before, load(config)).changed == ("building_models",)


def test_the_export_reads_back_as_the_same_equipment(tmp_path):
    sent = {"bas/chem/AHU-1": {"DA-T": 13, "CLG-O": 5, 'x"> #\\': 1}, "bas/chem/VAV-1": {"ZN-T": 21, "DPR-O": 5}}
    folder = tmp_path / "data"
    learn(folder, [message(MONDAY, topic, body) for topic, body in sent.items()])

    def listed(*more):
        facts = ("device", "attribute", "quantity", "part", "role", "equipment", "equipment_kind", "served_by")
        lines = map(json.loads, run("inventory", "--data-dir", folder, *more).stdout.splitlines())
        return [[line[fact] for fact in facts] for line in lines]

    turtle = run("inventory", "--data-dir", folder, "--format", "brick").stdout
    assert "brick:Supply_Air_Temperature_Sensor" in turtle
    assert "was inferred" in turtle
    (tmp_path / "site.ttl").write_text(turtle, "utf-8")
    (config := tmp_path / "q.toml").write_text('building_models = ["site.ttl"]')
    assert listed("--config", config) == listed()
    assert listed()[-1][-1] == ["bas/chem/AHU-1"]
    assert run("inventory", "--data-dir", folder, "--config", config, "--unmatched").stdout == ""
    assert json.loads(run("inventory", "--data-dir", folder, "--questions").stdout)["attribute"] == 'x"> #\\'


def test_a_point_does_not_take_its_namesake_on_another_box():
    point = ModelPoint._make(dict.fromkeys(ModelPoint._fields, "").values())._replace(
        names=("AI_1",), equipment="VAV-101"
    )
    model = BuildingModel([point])
    assert [model.point(f"bas/chem/VAV-{n}", "AI_1") for n in (101, 102)] == [point, None]


@pytest.mark.parametrize(
    ("name", "text", "alarm"),
    [
        ("m.ttl", "<urn:b#BI_1> a <urn:brick#Freeze_Status> .", "cold"),
        (
            "m.ttl",
            "<urn:b#BI_1> a <urn:brick#Freeze_Status>; <urn:brick#isPointOf> <urn:b#C> ."
            "<urn:b#C> a <urn:brick#Heating_Coil> .",
            "cold",
        ),
        ("m.ttl", "<urn:b#BI_1> a <urn:brick#Frost_Sensor> .", None),  # a thermometer
        ("m.trio", "dis: BI_1\npoint\nair\nfreezeStat\nsensor", "cold"),
        ("m.trio", "dis: BI_1\npoint\nfreeze\nalarm", "cold"),
    ],
)
def test_a_models_freezestat_is_a_frost_alarm(tmp_path, name, text, alarm):
    (path := tmp_path / name).write_text(text)
    assert Bench(building_models=[path]).inventory.alarm("panel", "BI_1") == alarm
