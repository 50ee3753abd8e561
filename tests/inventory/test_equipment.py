"""Equipment from names, and what serves what."""

import random

import pytest

from quadwatch.domain.equipment import EQUIPMENT_KINDS
from quadwatch.domain.events import Entry
from quadwatch.domain.meanings import Context, Role
from quadwatch.domain.quantities import QUANTITIES
from quadwatch.domain.rows import Row
from quadwatch.inventory.inventory import BETWEEN_REVIEWS, SERIES_PER_REVIEW
from quadwatch.inventory.words import sections
from support.inventory import Bench

AIR_HANDLER, BOX = ("DA-T", "MA-T", "CLG-O", "HTG-O", "SF-S"), ("ZN-T", "SA-F", "DPR-O")


def send(bench, device, names):
    return bench.send(device, dict.fromkeys(names, 1))


def with_sheet(tmp_path, text):
    (path := tmp_path / "inventory.csv").write_text(text)
    return Bench(inventory=path)


@pytest.mark.parametrize(
    ("device", "attribute", "wanted"),
    [
        ("bas/chem/AHU-1", "DA-T", "bas/chem/AHU-1 air_handler"),
        ("bas/chem/AHU-1", "SF2-S", "bas/chem/AHU-1 air_handler"),
        ("bas/chem/AHU-1/points/Supply Fan", "Status", "bas/chem/AHU-1 air_handler"),
        ("bas/chem/AHU$2d1", "DA$2dT", "bas/chem/AHU-1 air_handler"),
        ("bas/AHU1_SAT", "presentValue", "bas/AHU1 air_handler"),
        ("trend", "Chem.RTU-2B.SaTemp", "trend/Chem.RTU-2B rooftop_unit"),
        ("trend", "AHU East Mixed Air Temp", "trend/AHU East air_handler"),
        ("trend", "AHU1_VAV7_ZNT", "trend/AHU1_VAV7 box"),
        ("trend", "NAE5/FC-1.VMA-L2-04.ZN-T", "trend/NAE5/FC-1.VMA-L2-04 box"),
        ("bas/VAVs/214", "flow", "bas/VAVs/214 box"),
        ("roof/ahu", "AHU: Supply Air Temperature", "roof/ahu air_handler"),
        ("plant/CH-1", "CHWS-T", "plant/CH-1 chiller"),
        ("plant/Boiler 2", "Pump 1 Status", "plant/Boiler 2 boiler"),
        ("plant", "CHWP-3 Speed", "plant/CHWP-3 pump"),
        ("keller/Wärmepumpe", "Vorlauf", "keller/Wärmepumpe heat_pump"),
        ("b/district_heating", "supply_temp", "b/district_heating substation"),
        ("chem/101/freezer", "temperature", "chem/101/freezer cold_store"),
        ("chem/main_meter", "power", "chem/main_meter meter"),
        ("chem/boiler_room/climate", "temperature", None),
        ("weather", "ch1_temperature", None),
        ("campus/alder/101/climate", "temperature", None),
    ],
)
def test_a_name_gives_its_equipment(device, attribute, wanted):
    send(bench := Bench(), device, [attribute])
    found = bench.inventory.equipment_of(device, attribute)
    assert (found and f"{found.id} {found.kind}") == wanted


def test_points_show_the_kind_of_a_tag_that_does_not_and_are_read_in_its_light():
    bench, points = Bench(), ("ROOM TEMP", "AIR VOLUME", "DMPR POS", "VLV POS", "CTL STPT")
    send(bench, "trend", [f"B.T2-0{n}:{point}" for n in range(4) for point in points] + ["B.T2-09:VLV POS", "x"])
    inventory = bench.inventory
    assert inventory.points_of("trend/B.T2-01") == sorted(("trend", f"B.T2-01:{point}") for point in points)
    assert inventory.meaning("trend", "B.T2-01:VLV POS").part == "heating"
    assert inventory.meaning("trend", "B.T2-01:CTL STPT").context == "room"
    assert inventory.equipment_of("trend", "B.T2-09:VLV POS").kind == "box"  # as its namesakes are
    assert inventory.equipment_of("trend", "x") is None


def test_a_gateways_odds_and_ends_are_no_air_handler():
    send(bench := Bench(), "trend", ["AHU1_SAT", "AHU2_SAT", "mixed air temp", "supply air temp"])
    assert bench.inventory.equipment_of("trend", "mixed air temp") is None


@pytest.mark.parametrize(
    "name", ["Smoke Detector AHU-1", "AHU-1 Smoke Alarm", "Fire alarm AHU 2 status", "Unit 2 smoke"]
)
def test_a_tag_hides_no_danger(name):
    assert Bench().inventory.alarm("trend", name) == "smoke"


def test_a_piece_whose_points_change_reports_them_all():
    bench, first = Bench(), ("bas/AHU-1/DA-T", "presentValue")
    send(bench, *first[:1], first[1:])
    assert first in send(bench, "bas/AHU-1/MA-T", ["presentValue"])
    assert first not in send(bench, "bas/AHU-2/MA-T", ["presentValue"])
    bench.inventory.forget(device := bench.registry.devices["bas/AHU-1/MA-T"])
    bench.registry.remove(device)
    assert first in bench.review()
    assert bench.inventory.points_of("bas/AHU-1") == [first]


def test_the_layout_says_what_serves_what_while_it_leaves_one_answer():
    bench = Bench()
    for device, names in [
        ("bas/chem/VAV-1", BOX),
        ("bas/library/VAV-1", BOX),
        ("bas/chem/AHU-1", AIR_HANDLER),
        ("bas/plant/CH-1", ["CHWS-T"]),
        ("bas/library/BLR-1", ["HWS-T"]),
        ("bas/library/FCU-1", ["HTG-O"]),
    ]:
        send(bench, device, names)
    inventory = bench.inventory
    assert inventory.served_by("bas/chem/AHU-1") == ["bas/plant/CH-1"]  # the boiler may be the library's own
    assert (inventory.serves("bas/chem/AHU-1"), inventory.link_source("bas/chem/VAV-1")) == (
        ["bas/chem/VAV-1"],
        "inferred",
    )
    assert inventory.served_by("bas/library/VAV-1") == []
    assert ("bas/chem/VAV-1", "ZN-T") in send(bench, "bas/chem/AHU-2", AIR_HANDLER)
    assert inventory.served_by("bas/chem/VAV-1") == []
    send(bench, "bas/chem/AHU-2/VAV-9", BOX)
    assert inventory.serves("bas/chem/AHU-2") == ["bas/chem/AHU-2/VAV-9"]


def test_the_spreadsheet_names_equipment_and_what_serves_it(tmp_path):
    bench = with_sheet(
        tmp_path,
        "device,attribute,equipment,served_by\n"
        "bas/*/VAV-*,,,ahu 2\nbas/chem/VAV-3,,,-\nbas/chem/VAV-4,,,AHU-9\n"
        "io/*,,Lab unit,\nlora/probe,,,Lab unit; bas/chem/AHU-1\nbas/chem/AHU-1,SF-S,-,\n",
    )
    for building in ("chem", "library"):
        for name, points in (("VAV-1", BOX), ("AHU-1", AIR_HANDLER), ("AHU-2", AIR_HANDLER)):
            send(bench, f"bas/{building}/{name}", points)
    for device, points in (("bas/chem/VAV-3", BOX), ("bas/chem/VAV-4", BOX), ("lora/probe", ["room_temp"])):
        send(bench, device, points)
    send(bench, "io/1", ["MA-T"])
    send(bench, "io/2", ["DA-T"])
    inventory = bench.inventory
    assert inventory.serves("bas/library/AHU-2") == ["bas/library/VAV-1"]
    assert inventory.serves("bas/chem/AHU-2") == ["bas/chem/VAV-1"]
    assert (inventory.equipment("Lab unit").kind, len(inventory.points_of("Lab unit"))) == ("air_handler", 2)
    assert inventory.served_by("lora/probe") == ["Lab unit", "bas/chem/AHU-1"]
    assert inventory.equipment("lora/probe").kind == "room"
    assert inventory.equipment_of("bas/chem/AHU-1", "SF-S") is None
    (problem,) = inventory.problems()
    assert "AHU-9 serves bas/chem/VAV-4" in problem


def test_a_circle_is_not_followed(tmp_path):
    bench = with_sheet(tmp_path, "device,served_by\nAHU-1,AHU-2\nAHU-2,AHU-1\n")
    for name in ("AHU-1", "AHU-2"):
        send(bench, name, AIR_HANDLER)
    assert (bench.inventory.served_by("AHU-1"), bench.inventory.serves("AHU-1")) == ([], [])
    assert len(bench.inventory.problems()) == 2


@pytest.mark.parametrize("seed", range(8))
def test_a_restart_gives_the_same_equipment_and_links(tmp_path, seed):
    rng = random.Random(seed)
    bench = with_sheet(tmp_path, "device,served_by\n*/VAV-1,AHU-2\n*/FCU-2,VAV-2\n")
    inventory, tags = bench.inventory, ("AHU", "VAV", "FCU", "CH", "BLR", "X")
    devices = [f"bas/{building}/{tag}-{n}" for building in ("a", "b") for tag in tags for n in (1, 2)]

    def answers():
        return [
            (inventory.equipment(id), inventory.points_of(id), inventory.served_by(id), inventory.serves(id))
            for id in devices
        ]

    for step in range(60):
        if (name := rng.choice(devices)) in bench.registry.devices and rng.random() < 0.5:
            inventory.forget(bench.registry.devices[name])
            bench.registry.remove(bench.registry.devices[name])
            bench.review()
        else:
            send(bench, name, rng.sample([*AIR_HANDLER, *BOX, "CHWS-T"], 3))
        if step % 5 == 4:
            before = answers()
            inventory.load(inventory.dump())
            assert answers() == before


def test_the_table_of_kinds_uses_known_words():
    known = {*QUANTITIES, *sections()["part"], *Context.__args__, *Role.__args__, "no_part", "no_context"}
    for kind in EQUIPMENT_KINDS.values():
        points = [*(point for points in kind.shown_by for point in points), *(fill.where for fill in kind.fills)]
        assert {word for point in points for word in point.split()} <= known
        assert set(kind.served_by) <= EQUIPMENT_KINDS.keys()


@pytest.mark.parametrize(("others", "unit"), [((72, 55), "°F"), ((22, 13), "°C")])
def test_mixed_air_at_30_is_on_the_scale_of_the_points_beside_it(others, unit):
    bench = Bench()
    bench.run(0.1, lambda now: [("AHU-1", {"MA-T": 30, "RA-T": others[0], "DA-T": others[1]})])
    assert bench.inventory.meaning("AHU-1", "MA-T").unit == unit


@pytest.mark.parametrize(("values", "quantity"), [((0, 1), "running"), ((4, 310), "illuminance")])
def test_a_bare_light_is_a_lamp_or_a_level(values, quantity):
    bench = Bench()
    bench.run(1.5, lambda now: [("node", {"light": values[now // 7200 % 2]})])
    assert bench.inventory.meaning("node", "light").quantity == quantity


def test_a_flood_of_new_points_is_recognised_in_slices_with_pauses():
    bench, asked_for = Bench(), []
    inventory, names = bench.inventory, [f"VAV{n}.{point}" for n in range(SERIES_PER_REVIEW // 4) for point in BOX]

    def observe(time, device):
        entry = Entry(time, device, device, "bas", "json", 10, [Row(time, name, 1) for name in names])
        return inventory.observe(entry, bench.registry.admit(entry))

    for n in range(3):
        observe(0, f"bas/{n}")
    assert len(inventory.review(0)) == len(names)
    for time in (0, 1, BETWEEN_REVIEWS):
        asked_for.append(observe(time, "bas/0"))
    assert asked_for == [False, False, True]


@pytest.mark.parametrize("wrong", ["CH-1,AHU-1", "CH-1,VAV-1", "AHU-1,VAV-1; CH-1"])
def test_a_wrong_link_that_closes_a_circle_takes_no_right_one_with_it(tmp_path, wrong):
    bench = with_sheet(tmp_path, f"device,served_by\nVAV-1,AHU-1\nAHU-1,CH-1\n{wrong}\n")
    for name, points in (("CH-1", ("CHWS-T", "CH-S")), ("AHU-1", AIR_HANDLER), ("VAV-1", BOX)):
        send(bench, name, points)
    links = [(bench.inventory.served_by(id), bench.inventory.serves(id)) for id in ("CH-1", "AHU-1", "VAV-1")]
    assert links == [([], ["AHU-1"]), (["CH-1"], ["VAV-1"]), (["AHU-1"], [])]
    assert [f"serves {wrong.partition(',')[0]}, which closes" in each for each in bench.inventory.problems()] == [True]


def test_a_part_may_be_given_in_other_words_and_an_unknown_one_is_named(tmp_path):
    bench = with_sheet(tmp_path, "device,attribute,part\nio,a,Discharge air\nio,b,koi pond\nio,c,chilled water\n")
    send(bench, "io", "abc")
    assert [bench.inventory.meaning("io", each).part for each in "abc"] == ["supply_air", "koi_pond", "chilled_water"]
    (problem,) = bench.inventory.problems()
    assert "line 3 of the inventory has the part koi_pond" in problem and "supply_air" in problem
