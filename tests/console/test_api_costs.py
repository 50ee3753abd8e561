"""Prices turn waste into money wherever an incident is shown, and change nothing else."""

import csv
import io
import re

from quadwatch.domain.findings import Waste
from quadwatch.settings.load import load
from support.console import Hook, Site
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


def test_a_new_price_reaches_the_lists_and_the_next_alert_and_tells_no_one(tmp_path, broker):
    config = tmp_path / "site.toml"
    with Hook() as hook, Site(broker, tmp_path / "data", webhook=[hook.url], notify_risk="medium") as site:
        site.assembly.configuration.read = lambda: site.settings.model_copy(update={"prices": load(config).prices})
        coil, lamp = troubles()[:2]
        raise_all(site, coil)
        assert hook.wait(1)[0]["cost"]["money"] is None
        config.write_text("[prices]\nheating = 0.1\ncooling = 0.1\nelectricity = 0.5\n")
        assert "name the currency" in site.run("reload", expect=2).stderr
        config.write_text(config.read_text() + 'currency = "EUR"')
        assert site.post("/reload")["changed"] == ["prices"]
        raise_all(site, lamp)
        assert [each["cost"]["money"] for each in hook.wait(2)] == [None, 20]
        assert [each.revision for each in site.alerts] == [1, 1]
        assert re.search("or 20 EUR.*or 15 EUR", site.run("incidents", "work").stdout, re.DOTALL)
