import pytest

from quadwatch.domain.corrections import Correct
from quadwatch.domain.meanings import Claim
from quadwatch.inventory import catalogue
from support.inventory import Bench


def said(source, device="d", attribute="x", **facts):
    return Claim(source, device, attribute, **facts)


def test_each_fact_comes_from_the_highest_source_that_gives_it():
    bench = Bench()
    bench.claim(said("discovery", quantity="temperature", name="Probe"), said("message", quantity="power", unit="degF"))
    bench.send("d", {"x": 70})
    bench.inventory.apply(Correct(0, "op", "d", "x", {"context": "outdoor"}))
    meaning = bench.inventory.meaning("d", "x")
    assert (meaning.quantity, meaning.unit, meaning.context) == ("temperature", "°F", "outdoor")
    sources = {"quantity": "discovery", "unit": "message", "context": "operator", "name": "discovery"}
    assert bench.inventory.sources("d", "x").items() >= sources.items()
    assert bench.inventory.apply(Correct(0, "op", "d", "x", {"context": None})) == [("d", "x")]
    assert bench.inventory.meaning("d", "x").context is None


def test_a_label_speaks_where_the_attribute_does_not():
    bench = Bench()
    bench.claim(said("discovery", label="Freezer temperature"), said("discovery", attribute="smoke", label="Test"))
    assert bench.inventory.meaning("d", "x").context == "cold_storage"
    assert bench.inventory.meaning("d", "smoke").role == "alarm"


@pytest.mark.parametrize(
    ("device", "attribute", "claim"),
    [
        ("d", "smoke", said("discovery", attribute="smoke", quantity="motion", role="status")),
        ("d", "smoke", said("message", attribute="smoke", unit="ppm")),
        ("d", "smoke", said("discovery", attribute="smoke", quantity="problem", role="alarm")),
        ("d", "zn_t_c", said("discovery", attribute="zn_t_c", context="outdoor")),
        ("d", "zn_t_c", said("discovery", attribute="zn_t_c", role="set_point")),
        ("d", "zn_t_c", said("discovery", attribute="zn_t_c", quantity="humidity")),
        ("freezer", "temp_c", said("discovery", "freezer", "temp_c", unit="°F")),
        ("freezer", "temp_c", said("discovery", "freezer", None, name="Sauna")),
        ("lthw", "supply_temp_c", said("discovery", "lthw", None, name="Chiller")),
    ],
)
def test_a_later_claim_does_not_disarm_a_series(device, attribute, claim):
    bench = Bench()
    bench.send(device, {attribute: 0})
    before = bench.inventory.meaning(device, attribute)
    assert bench.claim(claim) == []
    assert bench.inventory.meaning(device, attribute) == before
    (problem,) = bench.inventory.problems()
    assert f"{device} {attribute}" in problem
    bench.inventory.load(bench.inventory.dump())
    assert bench.inventory.problems() == [problem]
    bench.inventory.apply(Correct(0, "op", device, attribute, {"role": "status"}))
    assert (bench.inventory.meaning(device, attribute).role, bench.inventory.problems()) == ("status", [])


def test_an_announced_alarm_stays_one_though_it_has_never_spoken():
    bench = Bench()
    bench.claim(said("discovery", quantity="moisture", role="alarm"))
    bench.claim(said("discovery", quantity="door", role="status"))
    assert bench.inventory.meaning("d", "x").role == "alarm"
    bench.claim(said("discovery", quantity="moisture", role="alarm"))
    bench.send("d", {"x": False})
    assert bench.inventory.problems() == []


def test_a_gas_meter_that_spoke_before_its_discovery_is_a_meter():
    bench = Bench()
    bench.send("d", {"gas": 1200.5})
    bench.claim(said("discovery", attribute="gas", quantity="gas", unit="m³"))
    bench.run(0.05, lambda t: [("d", {"gas": 1201 + t})])
    meaning = bench.inventory.meaning("d", "gas")
    assert (meaning.quantity, meaning.role, bench.inventory.problems()) == ("gas", "measured", [])


def test_claims_about_silent_series_are_capped_and_alarms_stay(monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_UNHEARD", 20)
    monkeypatch.setattr(catalogue, "COUNT_EVERY", 10)
    bench = Bench()
    bench.claim(said("discovery", "sump", quantity="moisture", role="alarm"), said("message", "meter", unit="W"))
    bench.send("meter", {"x": 1})
    bench.claim(*(said("discovery", f"junk{n}", role="alarm" if n % 2 else "status") for n in range(200)))
    assert len(bench.inventory.state.statements) <= 31
    assert (bench.inventory.meaning("sump", "x").role, bench.inventory.meaning("meter", "x").unit) == ("alarm", "W")
