"""A place that is stated joins the one that exists, and a new device joins its siblings."""

import pytest

from quadwatch.domain.names import parent
from support.inventory import Bench

CLIMATE = "campus/alder/101/climate"


def bench_with(tmp_path, rows):
    (path := tmp_path / "inventory.csv").write_text(f"device,building,room\n{rows}")
    return Bench(inventory=path)


def send(bench, device):
    """Twice, since the first message may change the zone of the second."""
    for _ in range(2):
        bench.send(device, {"temperature": 20}, zone := bench.inventory.zone(device, parent(device)))
    return zone, bench.inventory.place(device, zone).building


@pytest.mark.parametrize("cells", ["alder,101", "Alder,101", ",alder/101", ",campus/Alder/101"])
def test_a_device_joins_the_room_that_exists(tmp_path, cells):
    bench = bench_with(tmp_path, f"lora/probe,{cells}\n")
    send(bench, "lora/probe")
    send(bench, CLIMATE)
    assert send(bench, "lora/probe") == ("campus/alder/101", "alder")
    assert bench.inventory.roommates(CLIMATE) == (CLIMATE, "lora/probe")


def test_a_new_room_joins_the_building_that_exists(tmp_path):
    send(bench := bench_with(tmp_path, "lora/probe,ALDER,102\n"), CLIMATE)
    assert send(bench, "lora/probe") == ("campus/alder/102", "alder")


def test_a_new_device_takes_the_building_of_its_siblings(tmp_path):
    bench = bench_with(tmp_path, "site/b7/1/a,Chem,\nsite/b7/1/b,Chem,\n")
    for name in ("site/b7/1/a", "site/b7/1/b"):
        zone, _ = send(bench, name)
    bench.inventory.load(bench.inventory.dump())
    assert send(bench, "site/b7/1/c") == (zone, "Chem")
    assert bench.inventory.sources("site/b7/1/c", "temperature")["building"] == "siblings"
    assert send(bench, "site/b7/2/a")[1] == "Chem"
    assert send(bench, "site/b8/1/a")[1] == "b8"


@pytest.mark.parametrize("rows", ["z/a,Chem,\nz/b,Chem,\nz/c,Library,\n", "z/a,Chem,\nz/b,Chem,\n"])
def test_siblings_that_differ_or_are_mostly_unplaced_say_nothing(tmp_path, rows):
    bench = bench_with(tmp_path, rows)
    for name in "dcba":
        send(bench, f"z/{name}")
    assert send(bench, "z/new")[1] is None
