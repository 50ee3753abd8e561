"""Equipment, the inventory's questions, and why a reading did or did not alert. The faults are found by the rules."""

import re
import time

import pytest
from playwright.sync_api import expect

from quadwatch.domain.findings import Cause, Persistence, Recovery, Suspect
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import HOUR, MINUTE, iso
from support.browser import PHONE, enter, press, refresh, visit
from support.console import Site
from support.processes import Mosquitto
from support.traffic import message
from support.troubles import raise_all, trouble

AHU, CHILLER = "campus/chem/roof/AHU-1", "campus/chem/basement/CH-1"
BOXES = [f"campus/chem/{room}/VAV-{room}" for room in (9, 10)]
PRICES = {"currency": "EUR", "heating": 0.1}


def past(start):
    """The fan starts after four hours, and from then on the heating valve passes."""
    for step in range(96):
        at, runs, ripple = start + 10 * MINUTE * (step + 1), step >= 24, step % 3 / 10
        air = {"MA-T_c": 14 + ripple, "DA-T_c": 14 + 9 * runs + ripple, "SA-F_m3h": (9000 + step) * runs}
        yield message(at, AHU, air | {"HTG-O": 0, "CLG-O": 0, "SF-S": runs})
        yield message(at, CHILLER, {"CH-C": 1, "CH-S": 1, "CHWS-T_c": 6 + ripple, "CHWS-SP_c": 6})
        for name in BOXES:
            yield message(at, name, {"ZN-T_c": 22 + ripple, "ZN-SP_c": 22, "AI_1": 15 + ripple})


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """Its tests leave it as they found it."""
    folder = tmp_path_factory.mktemp("plant")
    start = time.time() - 16 * HOUR
    with (
        Mosquitto(folder / "broker") as broker,
        Site(broker, folder / "data", prices=PRICES).learn(past(start)) as site,
    ):
        site.began = start
        yield site


def fault_of(site):
    return site.get("/incidents", kind="fault", device=AHU, status="firing")[0]


def test_the_list_puts_trouble_first_and_is_searched(plant):
    found = plant.get("/equipment")
    assert [each["id"] for each in found["equipment"]] == [AHU, *BOXES, CHILLER]
    assert (found["equipment"][0]["trouble"], found["kinds"]["box"]) == ("Heating valve passes", 2)
    assert [plant.get("/equipment", **each)["total"] for each in ({"search": "AIR handler"}, {"kind": "box"})] == [1, 2]
    assert plant.api.get("/equipment/detail", params={"id": "none"}).status_code == 404


def test_a_piece_has_the_rules_that_the_command_names_and_its_state_over_time(plant):
    piece = plant.get("/equipment/detail", id=AHU)
    listed = re.findall(r"^(\w+) .* armed", plant.run("rules", "--device", AHU).stdout, re.MULTILINE)
    assert "heating_valve_passes" in {each["id"] for each in piece["armed"]} == set(listed)
    assert not {each["id"] for gap in piece["gaps"] for each in gap["rules"]} & set(listed)
    assert [each["status"] for each in plant.get("/equipment/incidents", id=AHU) if each["kind"] == "fault"] == [
        "firing"
    ]
    course = plant.get("/equipment/states", id=AHU)
    assert (course["told_by"]["attribute"], [each["state"] for each in course["running"]]) == (
        "SF-S",
        ["idle", "running"],
    )
    assert course["running"][1]["since"] == pytest.approx(plant.began + 250 * MINUTE, abs=1)
    assert (
        min(each["since"] for each in course["troubles"] if each["title"] == "Heating valve passes")
        > plant.began + 3 * HOUR
    )


def test_the_point_that_is_said_to_arm_a_rule_does(site):
    def state():
        site.ask(lambda: site.pipeline._review(time.time(), is_urgent=True))
        piece = site.get("/equipment/detail", id=AHU)
        needs = {rule["id"]: gap["needs"] for gap in piece["gaps"] for rule in gap["rules"]}
        return needs.get("heating_valve_passes"), "heating_valve_passes" in {each["id"] for each in piece["armed"]}

    site.hear(AHU, {"HTG-O": 0})
    assert state() == (["mixed air temperature", "supply air temperature"], False)
    site.hear(AHU, {"DA-T_c": 14})
    assert state() == (["mixed air temperature"], False)
    site.hear(AHU, {"MA-T_c": 14})
    assert state() == (None, True)
    raise_all(site, trouble(AHU, "silent", attribute=""))
    assert [each["kind"] for each in site.get("/equipment/incidents", id=AHU)] == ["silent"]
    site.post("/devices/retire", name=AHU)
    assert site.get("/equipment")["total"] == 0


def test_a_chiller_s_incident_tells_what_suffers_from_what_is_only_served(tmp_path, broker):
    with Site(broker, tmp_path).learn(list(past(time.time() - 16 * HOUR))[-24:]) as site:
        cause = trouble(CHILLER, "stopped", "high", attribute="CH-S", spreads=True)
        (incident, same) = raise_all(site, cause, trouble(BOXES[0], "too_warm", attribute="ZN-T_c"))
        found = site.get(f"/incidents/{same}/equipment")
    assert found.pop("spreads")
    reach = {key: [each["id"] for each in pieces] for key, pieces in found.items()}
    assert (incident, reach) == (same, {"causes": [CHILLER], "affected": BOXES[:1], "rooms": BOXES[1:]})


def test_an_answer_outlasts_a_restart_covers_later_devices_and_yields_to_a_correction(tmp_path, broker):
    def quantities():
        return [each["quantity"] for each in site.get("/inventory") if each["attribute"] == "AI_1"]

    patterns = {"device": "bas/VAV-*", "attribute": "AI_1"}
    with Site(broker, tmp_path) as site:
        site.hear("bas/VAV-1", {"AI_1": 15})
        for mistake, code in (({}, 400), ({"quantity": "temperature", "unit": "kg"}, 400), ({"role": "x"}, 400)):
            assert site.api.post("/inventory/answers", json=patterns | mistake).status_code == code
        assert site.api.post("/inventory/answers", json=patterns | {"device": "x*", "quantity": "-"}).status_code == 404
        assert site.post("/inventory/answers", **patterns, quantity="humidity") == {"series": 1}
    assert '"source":"answer"' in site.run("inventory").stdout
    with Site(broker, tmp_path) as site:
        site.hear("bas/VAV-2", {"AI_1": 15})
        assert quantities() == ["humidity"] * 2
        site.post("/inventory/corrections", device="bas/VAV-2", attribute="AI_1", quantity="pressure")
        assert quantities() == ["humidity", "pressure"]
        assert [site.api.delete("/inventory/answers", params=patterns).status_code for _ in range(2)] == [204, 404]
        assert quantities() == [None, "pressure"]


def test_an_answer_cannot_disarm_a_danger_unseen(site):
    site.hear("campus/elm/2/floor", {"water_leak": False})
    site.post("/inventory/answers", device="campus/*", attribute="water_*", quantity="-")
    assert [each["attribute"] for each in site.get("/status")["disarmed"]] == ["water_leak"]


@pytest.mark.slow
def test_from_the_list_to_a_piece_its_incident_and_the_reason_for_a_reading(plant, page):
    enter(page, plant)
    visit(page, "Equipment")
    expect(page.locator("tbody tr").first).to_contain_text(re.compile("AHU-1.*Air handler.*Heating valve passes"))
    page.get_by_role("link", name="AHU-1", exact=True).click()
    expect(page.locator(".alarm dd")).to_have_text([re.compile("CH-1.*Inferred"), "VAV-9VAV-10"])
    for state in ("idle", "running", "medium"):
        expect(page.locator(f".lanes rect.{state}").first).to_be_visible()
    expect(page.locator(".plot svg")).to_have_count(5)
    axes = "plots => plots.map(plot => [...plot.querySelectorAll('text.time')].map(tick => tick.outerHTML).join())"
    assert len(set(page.locator(".plot").evaluate_all(axes))) == 1  # in one call, since a refresh moves them
    expect(page.locator(".armed li", has_text="Heating valve passes")).to_contain_text("DA-T_c, MA-T_c, HTG-O")
    expect(page.locator(".gaps li").first).to_contain_text("Would arm: ")

    page.locator("a.incident", has_text="Heating valve passes").first.click()
    expect(page.locator(".reach dd")).to_have_text(["AHU-1", "Heating valve, or else sensor", "chem 9chem 10"])
    expect(page.locator(".alarm .cost")).to_contain_text(re.compile(r"kWh of heating a day, or \S+\sEUR.*It prices"))
    expect(page.locator("figcaption").first).to_contain_text(re.compile("DA-T_c.*MA-T_c"))
    page.locator(".proof").get_by_role("link", name="DA-T_c").first.click()
    expect(page.locator(".why")).to_contain_text(re.compile("Yes.*Heating valve passes"))
    page.get_by_label("Time").fill(iso(int(plant.began + HOUR))[:16])
    expect(page.locator(".why")).to_contain_text(re.compile(r"No\. On .* it read 14.*No limit or check was broken"))
    plot = page.locator(".stage")
    expect(plot.locator("svg")).to_be_visible()
    plot.click(position={"x": plot.bounding_box()["width"] - 30, "y": 50})
    expect(page.locator(".why")).to_contain_text(re.compile("Yes.*it read 23"))
    visit(page, "Work list")
    expect(page.locator(".case .cost")).to_contain_text("EUR")
    visit(page, "Incidents")  # the end of the replay resolved its first incident
    expect(page.locator("a.incident", has_text="Resolved")).to_contain_text("goes on as another")


@pytest.mark.slow
def test_a_question_is_answered_for_its_pattern_and_that_is_undone(plant, page):
    enter(page, plant)
    visit(page, "Set-up")
    question = page.locator(".question")
    expect(question).to_have_text([re.compile(r"What is AI_1 on campus/chem/\*/VAV-\*\?2 series.*VAV-10 AI_1")])
    expect(question.locator(".reading")).to_have_count(2)
    expect(page.locator(".figure")).to_contain_text("87% of 16")
    press(page, "Answer…")
    page.get_by_label("Quantity").select_option("temperature")
    page.get_by_label("Part").select_option("supply_air")
    press(page, "Answer")
    expect(page.locator(".figure")).to_contain_text("100%")
    for name in BOXES:
        points = {each["attribute"]: each["part"] for each in plant.get("/equipment/detail", id=name)["points"]}
        assert points["AI_1"] == "supply_air"
    press(page.locator(".answers"), "Undo")
    expect(question).to_have_count(1)


@pytest.mark.slow
def test_the_pages_for_equipment_fit_a_phone(plant, page):
    page.set_viewport_size(PHONE)
    addresses = (f"equipment?id={AHU}", f"incidents/{fault_of(plant)['id']}", f"devices?name={AHU}&attribute=DA-T_c")
    for address in (*addresses, "setup"):
        enter(page, plant, address)
        expect(page.locator(".plot svg").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.slow
def test_a_point_is_drawn_with_its_set_point_and_what_was_expected(tmp_path, broker, page):
    times = [time.time() - 30 * MINUTE * step for step in range(480, 0, -1)]
    heard = (message(at, BOXES[0], {"ZN-T_c": 22 + n * 7 % 5 / 10, "ZN-SP_c": 22}) for n, at in enumerate(times))
    with Site(broker, tmp_path).learn(heard) as site:
        enter(page, site, f"equipment?id={BOXES[0]}")
        expect(page.locator(".charts figcaption")).to_have_text([re.compile("ZN-T_c.*ZN-SP_c")])
        expect(page.locator(".plot .band")).to_have_attribute("d", re.compile("^M"))
        page.get_by_role("link", name="ZN-T_c").click()
        expect(page.locator(".why")).to_contain_text(re.compile(r"it read 22.*, where \S+ to \S+\s°C was expected"))


@pytest.mark.slow
def test_a_stopped_chiller_names_its_rooms_before_they_suffer(tmp_path, broker, page):
    with Site(broker, tmp_path).learn(list(past(time.time() - 16 * HOUR))[-24:]) as site:
        (incident,) = raise_all(site, trouble(CHILLER, "stopped", "high", attribute="CH-S", spreads=True))
        enter(page, site, f"incidents/{incident}")
        rooms = page.locator(".reach dt:text('Rooms affected') + dd a")
        expect(rooms).to_have_text(["chem 9", "chem 10"])
        raise_all(site, trouble(BOXES[1], "too_warm", attribute="ZN-T_c"), trouble(AHU, attribute="DA-T_c"))
        refresh(page)
        expect(rooms).to_have_text(["chem 10", "chem 9"])
        expect(rooms.first).to_have_class("room medium")
        expect(page.locator(".reach dt:text('Plant affected') + dd")).to_have_text("AHU-1")


def test_the_report_and_set_up_agree_on_what_is_not_understood(site):
    def counts():
        asked, groups = site.get("/inventory/questions"), site.get("/report")["unwatched"]
        return asked["series"] - asked["understood"], sum(e["count"] for e in groups if e["reason"] == "unrecognised")

    site.hear(AHU, {"DA-T_c": 14, "temperature": 20, "AI_1": 3, "word": "eco"})
    site.ask(lambda: site.pipeline._review(time.time(), is_urgent=True))
    assert counts() == (3, 3)
    site.post("/inventory/answers", device=AHU, attribute="AI_1", quantity="-")
    assert counts() == (2, 2)


@pytest.mark.slow
def test_what_held_a_reading_back_is_told_in_plain_words(tmp_path, broker, page):
    with Site(broker, tmp_path, hard_limits=[{"attribute": "ZN-T_c", "max": 30, "for": "1h"}]) as site:
        site.hear(BOXES[0], {"ZN-T_c": 31})
        drifted = Persistence(Cause(Kind.UNUSUAL, BOXES[0], "ZN-T_c"), "doubtful", "the model", kind=Kind.DRIFT)
        site.ask(lambda: site.pipeline.stages.record([drifted], time.time()))
        site.send()
        enter(page, site, f"devices?name={BOXES[0]}&attribute=ZN-T_c")
        why = page.locator(".why")
        expect(why).to_contain_text(re.compile(r"It broke the hard limit .* only once it has lasted 60\smin"))
        expect(why).to_contain_text(re.compile("Temperature drifted on .* no alert: it is further out than before"))
        expect(why).not_to_contain_text(re.compile("quieted|pending|doubtful|model|score", re.IGNORECASE))


@pytest.mark.slow
def test_a_piece_follows_its_open_incident_as_its_device_is_corrected_mended_and_retired(tmp_path, broker, page):
    with Site(broker, tmp_path).learn(list(past(time.time() - 16 * HOUR))[-24:]) as site:
        fault = trouble(AHU, "fault", attribute="DA-T_c", suspects=(Suspect(AHU, "fan"),), standing=True)
        (incident,) = raise_all(site, fault)
        enter(page, site, f"equipment?id={AHU}")
        row = page.locator("a.incident")
        expect(row).to_contain_text("Equipment has a fault · chem roof AHU-1")
        site.post("/inventory/corrections", device=AHU, room="attic")
        refresh(page)
        expect(row).to_contain_text("chem attic AHU-1")
        expect(page.locator(".alarm .facts")).to_contain_text("chem attic")
        site.ask(lambda: site.pipeline.stages.record([Recovery(fault.cause, 14.0)], time.time()))
        site.send()
        refresh(page)
        expect(row).to_contain_text("mended, being confirmed")
        visit(page, "Equipment")
        expect(page.locator("tbody tr").first).to_contain_text("Equipment had a fault: mended, being confirmed")
        site.post("/devices/retire", name=AHU)
        refresh(page)
        expect(page.locator("main")).not_to_contain_text("AHU-1")
        page.goto(f"{site.url}/#/incidents/{incident}")
        expect(page.locator(".alarm.resolved")).to_contain_text("retired")
