import csv
import io
import random

import pytest

from quadwatch.inventory.spreadsheet import matches
from quadwatch.operations.inventory.questions import as_csv, questions
from support.inventory import Bench


def asked(bench):
    return questions(bench.inventory, bench.registry.devices, bench.registry.devices)


def fill(bench):
    bench.send("bms", {f"B1R{n}_{end}": 1 for n in (7, 101, "102A") for end in ("QRT", "QRT_GAIN", "CO2")})
    for n in range(2):
        bench.send(f"bas/VAV-{n}", {"AI_1": 1, "AI_2": 1, "ZN-T": 1})
    bench.send("bas/AHU-1", {"AI_1": 1})


def test_questions_are_by_pattern_and_the_most_useful_come_first():
    fill(bench := Bench())
    assert [(each["device"], each["attribute"], each["series"]) for each in asked(bench)] == [
        ("bas/VAV-*", "AI_1", 2),
        ("bas/VAV-*", "AI_2", 2),
        ("bms", "B*_QRT", 3),
        ("bas/AHU-*", "AI_1", 1),
        ("bms", "B*_QRT_GAIN", 3),
    ]


def test_an_answer_covers_its_pattern_and_devices_that_join_later(tmp_path):
    fill(bench := Bench())
    rows = list(csv.DictReader(io.StringIO("".join(as_csv(asked(bench))).removeprefix("\ufeff"))))
    rows[0].update(quantity="temperature", part="supply_air")
    rows[1].update(quantity="-")
    with (path := tmp_path / "answers.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    fill(bench := Bench(inventory=path))
    bench.send("bas/VAV-310", {"AI_1": 1})
    found = bench.inventory.meaning("bas/VAV-310", "AI_1")
    assert (found.quantity, found.context, found.part) == ("temperature", "plant", "supply_air")
    assert [each["attribute"] for each in asked(bench)] == ["B*_QRT", "AI_1", "B*_QRT_GAIN"]


@pytest.mark.parametrize("seed", range(10))
def test_a_pattern_matches_just_the_series_that_it_counts(seed):
    rng, bench = random.Random(seed), Bench()
    pieces = ["VAV", "AHU", "1", "22", "x", "_", "*", "?", "[", "temp", "value", "Q"]
    for _ in range(80):
        device, attribute = ("".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(2))
        bench.send(f"a/{device}", {attribute: 1})
    series = [(name, attribute) for name, device in bench.registry.devices.items() for attribute in device.series]
    assert asked(bench)
    for each in asked(bench):
        found = [one for one in series if matches(each["device"], one[0]) and matches(each["attribute"], one[1])]
        assert len(found) == each["series"]
        assert tuple(each["example"].values()) in found
