"""Prices turn waste into money wherever an incident is shown, and change nothing else."""

import csv
import io

from quadwatch.domain.findings import Waste
from support.console import Site
from support.troubles import raise_all, trouble

COIL, LAMP, TAP, FAN = (f"campus/cedar/{n}/{name}" for n, name in enumerate(("coil", "lamp", "tap", "fan")))
PRICES = {"currency": "EUR", "heating": 0.05, "electricity": 0.3}


def troubles():
    wastes = {
        COIL: Waste(150, "kWh", (("heating", 100), ("cooling", 50)), "Only dry air counts"),
        LAMP: Waste(40, "kWh", (("electricity", 40),)),
        TAP: Waste(600, "L"),
        FAN: None,
    }
    return [trouble(device, "waste", standing=True, waste=waste) for device, waste in wastes.items()]


def ranked(site):
    return [item["id"] for item in site.get("/work")[0]["items"]]


def test_without_prices_the_work_list_ranks_by_energy(site):
    coil, lamp, tap, fan = raise_all(site, *troubles())
    assert ranked(site) == [coil, lamp, tap, fan]
    cost = site.get(f"/incidents/{tap}")["cost"]
    assert (cost["litres"], cost["kwh"], cost["money"], cost["text"]) == (600, None, None, "About 600 L of water a day")
    assert site.get(f"/incidents/{fan}")["cost"] is None


def test_with_prices_it_ranks_by_money_and_says_what_has_none(tmp_path, broker):
    with Site(broker, tmp_path / "data", prices=PRICES) as site:
        coil, lamp, tap, fan = raise_all(site, *troubles())
        assert ranked(site) == [lamp, coil, tap, fan]
        shown = site.get(f"/incidents/{coil}")
        assert shown["cost"] == shown["conditions"][0]["cost"] == site.get("/work")[0]["items"][1]["cost"]
        assert shown["cost"] == {
            "kwh": 150,
            "litres": None,
            "money": 5,
            "currency": "EUR",
            "text": "About 100 kWh of heating and 50 kWh of cooling a day, or at least 5 EUR",
            "assumed": "Only dry air counts. It prices heating at 0.05 EUR a kWh. There is no price for cooling.",
        }
        rows = csv.DictReader(io.StringIO(site.api.get("/work.csv").content.decode("utf-8-sig")))
        assert [row["Cost per day"] for row in rows] == ["12.0", "5.0", "", ""]
