"""Working from the console: the work list, finding incidents, tuning, rooms and the inventory."""

import re
import time

import pytest
from playwright.sync_api import expect

from quadwatch.domain.findings import Waste
from quadwatch.domain.times import DAY, HOUR
from support.browser import PHONE, enter, press, visit
from support.console import Hook, Site
from support.processes import wait_for
from support.traffic import merged, message, times
from support.troubles import raise_all, trouble

pytestmark = pytest.mark.slow
ROOM = "campus/cedar/105"
OVEN, THERMOSTAT, PUMP = f"{ROOM}/oven", f"{ROOM}/thermostat", "campus/alder/1/pump"


def steady(device, body):
    return [message(at, device, body) for at in times(0.5, start=time.time() - DAY / 2)]


def test_standing_problems_are_kept_apart_from_pages_and_get_an_owner(site, page):
    site.incident(OVEN)
    raise_all(
        site,
        trouble(THERMOSTAT, "low_battery", standing=True, since=time.time() - 9 * DAY),
        trouble(PUMP, "waste", standing=True, waste=Waste(40, "kWh")),
    )
    enter(page, site)
    expect(page.locator("a.incident")).to_have_text([re.compile("oven")])
    expect(page.locator(".tile", has_text="Work list")).to_contain_text("2 to mend")
    visit(page, "Work list")
    expect(page.locator("main h2")).to_have_text([re.compile("alder"), re.compile("cedar")])
    expect(page.locator(".case")).to_have_text([re.compile(r"40\skWh a day"), re.compile(r"for 9\sdays")])
    press(page.locator(".case").last, "Note or owner…")
    page.get_by_role("textbox", name="Owner").fill("Electrics")
    page.get_by_role("textbox", name="Note").fill("cells are ordered")
    press(page, "Save")
    expect(page.locator(".case").last).to_contain_text(re.compile("Electrics.*cells are ordered"))
    page.get_by_label("Place").fill("cedar")
    expect(page.locator(".case")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    _, row = download.value.path().read_text().splitlines()
    assert "Electrics" in row


def test_incidents_are_filtered_and_back_keeps_the_place(site, page):
    site.hear(OVEN, {"level": 1})
    old = trouble(PUMP, "stopped", since=time.time() - 3 * DAY)
    raise_all(site, old, *(trouble(f"campus/cedar/{room}/air", "too_warm") for room in range(30)))
    rows = page.locator("a.incident")
    enter(page, site)
    page.get_by_role("link", name="cedar", exact=True).click()
    expect(rows).to_have_count(30)
    rows.last.scroll_into_view_if_needed()
    left_at = page.evaluate("scrollY")
    rows.last.click()
    expect(page.get_by_role("heading", name="Timeline")).to_be_visible()
    page.go_back()
    expect(rows).to_have_count(30)
    assert page.evaluate("scrollY") == left_at > 500
    expect(page.get_by_label("Place")).to_have_value("cedar")
    page.get_by_label("Search the text").fill("cedar/17 WARM")
    expect(rows).to_have_count(1)
    page.get_by_label("Category").select_option("equipment")
    page.get_by_role("link", name="Show all").click()
    expect(rows).to_have_count(31)
    page.get_by_label("Time").select_option("between")
    page.get_by_label("To", exact=True).fill(time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() - DAY)))
    expect(rows).to_have_text([re.compile("pump")])
    page.get_by_label("Time").select_option("night")
    page.reload()
    expect(rows.last).to_contain_text("pump")
    expect(page.get_by_label("Time")).to_have_value("night")


def test_an_incident_shows_its_readings_its_story_and_related_series_and_can_be_tuned(tmp_path, broker, page):
    past = merged(
        steady(THERMOSTAT, {"temperature_c": 21, "setpoint_c": 21}),
        steady(f"{ROOM}/air", {"co2": 500}),
        steady("campus/cedar/roof/weather", {"outdoor_temperature_c": 4}),
    )
    limits = [{"device": THERMOSTAT, "attribute": "temperature_c", "max": 30}]
    with Hook() as hook, Site(broker, tmp_path / "data", hard_limits=limits, webhook=[hook.url]).learn(past) as site:
        for value in (30.5, 61.5, 47):
            site.hear(THERMOSTAT, {"temperature_c": value})
        hook.wait(1)
        enter(page, site, f"incidents/{site.get('/incidents', kind='limit')[0]['id']}")
        expect(page.locator(".course").first).to_have_text(re.compile(r"First30.5\s°CWorst61.5\s°CLatest47\s°C"))
        captions = [re.compile(text) for text in (r"temperature_c \(°C\).*setpoint", "outdoor", r"co2 \(ppm\)")]
        expect(page.locator("figcaption")).to_have_text(captions)
        press(page, "Acknowledge")
        expect(page.locator(".timeline li").first).to_contain_text("ada acknowledged it")
        expect(page.locator(".timeline .step-told").first).to_contain_text("webhook")

        press(page, "Tune this…")
        page.get_by_label("At most").fill("70")
        expect(page.locator(".preview")).to_contain_text(re.compile(r"\d"))
        page.get_by_label("Reason").fill("a new set point")
        press(page, "Apply")
        expect(page.locator(".tunings")).to_contain_text("at most 70")
        press(page, "Undo")
        wait_for(lambda: site.get("/tunings") == [])
        press(page, "Tune this…")
        press(page, "Calm it")
        page.get_by_label("Reason").fill("it is a kitchen")
        press(page, "Apply")
        expect(page.locator(".tunings")).to_contain_text("Low sensitivity")


def test_a_rooms_series_share_one_time_axis(tmp_path, broker, page):
    past = merged(
        steady(OVEN, {"temperature_c": 25}), steady(THERMOSTAT, {"temperature_c": 21, "co2": 500, "rssi": -3})
    )
    with Site(broker, tmp_path / "data").learn(past) as site:
        enter(page, site)
        page.locator("a.room").click()
        expect(page.locator("h1")).to_have_text("cedar 105")
        expect(page.locator(".plot .reading")).to_have_count(3)
        first, second = page.locator("figure").all()

        def ticks(figure):
            return figure.locator("text.time").all_text_contents()

        before, box = ticks(first), first.locator(".plot").bounding_box()
        assert before == ticks(second)
        page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 50)
        expect(second.locator(".tip")).to_contain_text(re.compile(r"500\sppm"))
        page.mouse.down()
        page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 50)
        page.mouse.up()
        wait_for(lambda: before != ticks(first) == ticks(second), what="the zoom")
        press(page, "Zoom out")
        page.get_by_role("link", name="Its incidents").click()
        expect(page.locator("main")).to_contain_text(f"Only {ROOM}")


def test_a_devices_inventory_is_shown_corrected_and_put_back(site, page):
    site.hear("tele/plug7/SENSOR", {"Time": "x", "DS18B20": {"x9": 4}})
    enter(page, site, "devices")
    page.locator("tbody a").click()
    expect(page.locator("dl")).to_contain_text(re.compile("tele/plug7/SENSOR.*tasmota"))
    press(page, "Correct name or place…")
    page.get_by_role("textbox", name="Name").fill("Sample fridge")
    page.get_by_label("Room").fill("Lab 2")
    press(page, "Correct")
    expect(page.locator("h1")).to_have_text("Sample fridge, Lab 2")
    row = page.locator("tr", has_text="x9").first
    for correcting in (True, False):
        press(row, "Tune or correct…")
        press(page, "Correct its meaning")
        if correcting:
            page.get_by_label("Quantity").select_option("temperature")
            page.get_by_label("Unit").fill("°C")
        press(page, "Correct" if correcting else "Undo the corrections")
        expect(row).to_contain_text(re.compile(r"4\s°C" if correcting else "not recognised"))


def test_the_report_is_shown_and_saved(site, page):
    site.incident(OVEN)
    enter(page, site, "report")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("oven")
    press(page, "30 days")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert "oven" in download.value.path().read_text()
    assert "days=30" in download.value.url


def test_a_phone_has_only_the_tabs_for_the_night(site, page):
    page.set_viewport_size(PHONE)
    enter(page, site)
    expect(page.locator("nav a:visible")).to_have_text(["Overview", "Incidents", "Silences", "More"])
    visit(page, "Models")


def test_time_ticks_follow_the_sites_clock_when_it_changes(tmp_path, broker, page):
    with Site(broker, tmp_path / "data", timezone="Europe/Berlin") as site:
        enter(page, site)
        ticks = page.evaluate(
            "async ([since, until]) => (await import('./web/axes.js')).timeTicks(since, until, 5)",
            [1774699200_000, 1774785600_000],  # from noon UTC on 28 March 2026; summer time begins that night
        )
    assert [tick["text"] for tick in ticks] == ["18:00", "Sun 29", "06:00", "12:00"]
    assert (ticks[2]["at"] - ticks[1]["at"]) / 1000 == 5 * HOUR
