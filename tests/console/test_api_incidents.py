"""Finding incidents, working through them, and two operators on one."""

import csv
import io
import json
import random
import time
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from quadwatch.domain.findings import Waste
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Kind
from quadwatch.domain.rows import Rejection
from quadwatch.domain.times import DAY, HOUR, iso
from quadwatch.runtime import queries
from quadwatch.store import incidents, rejections
from quadwatch.store.database import open_for_writing, transaction
from support.api import api_client
from support.console import Site
from support.troubles import raise_all, trouble

CAFE, PROBE, PUMP = "campus/cedar/105/Café", "campus/cedar/106/probe", "campus/alder/1/pump"


@pytest.fixture
def db(tmp_path):
    with closing(open_for_writing(tmp_path / "own")) as opened, transaction(opened):
        yield opened


def test_incidents_are_found_by_place_category_text_and_time(tmp_path, broker):
    now = time.time()
    with Site(broker, tmp_path / "data", timezone="Asia/Tokyo") as site:
        rooms = ("campus/elm/1/air", "campus/elm/2/air")
        cafe, probe, pump, outage = raise_all(
            site,
            trouble(CAFE, "too_warm", since=now - 5 * HOUR),
            trouble(PROBE, "stuck", since=now - HOUR),
            trouble(PUMP, "stopped", since=now - 3 * DAY),
            trouble(rooms[0], "outage", "high", since=now - 2 * DAY, zone="campus/elm", devices=rooms),
        )

        def found(**query):
            return [incident["id"] for incident in site.get("/incidents", **query)]

        assert found() == [outage, probe, cafe, pump]
        assert found(place="Cedar") == [probe, cafe]
        assert found(place="cedar/105") == found(search="CAFE warm") == found(category="comfort") == [cafe]
        assert found(place="elm/2") == found(zone="campus/elm/2") == [outage]
        assert found(place="ced") == found(search="%") == []
        local = datetime.fromtimestamp(now - 3 * HOUR, ZoneInfo("Asia/Tokyo")).strftime("%Y-%m-%dT%H:%M")
        assert found(until=local) == found(until=iso(now - 3 * HOUR)) == [outage, cafe, pump]
        listed = site.run("incidents", "list", "--place", "cedar", "--until", "3h", "--json").stdout
        assert [each["id"] for each in json.loads(listed)] == [cafe]
        assert "must be a time" in site.run("incidents", "list", "--since", "soon", expect=2).stderr


def test_a_span_of_time_finds_what_lasted_into_it_latest_first(db):
    rng, made = random.Random(0), []
    for number in range(100):
        start, length = rng.uniform(0, 100), rng.choice([0, rng.uniform(0, 30), None])
        state = {"status": "firing"} if length is None else {"status": "resolved", "ends_at": start + length}
        fields = {"revision": 1, "risk": "medium", "kind": Kind.SPIKE, "updated_at": rng.uniform(0, 200)}
        made.append(Incident(id=str(number), starts_at=start, **fields | state))
        incidents.save(db, made[-1])
    for since, until in (sorted((rng.uniform(0, 130), rng.uniform(0, 130))) for _ in range(20)):
        wanted = [each for each in made if each.starts_at <= until and (each.ends_at or 999) >= since]
        wanted.sort(key=lambda each: (each.status, -each.starts_at))
        assert incidents.find(db, since=since, until=until) == wanted


def test_revisions_are_capped_and_go_with_their_incident(db):
    first = Incident(id="a", revision=1, status="firing", risk="high", kind=Kind.SPIKE, starts_at=0, updated_at=0)
    for number in range(1, 80):
        incidents.save(db, replace(first, revision=number))
    assert [each.number for each in incidents.revisions(db, "a")] == [1, *range(30, 80)]
    db.execute("DELETE FROM incidents")
    assert (incidents.revisions(db, "a"), incidents.open_counts(db)) == ([], {})


@pytest.mark.parametrize(
    ("path", "detail"),
    [
        ("/incidents?sinse=2026-01-01", "there is no parameter sinse; this takes status, risk, kind"),
        ("/status?verbose=1", "there is no parameter verbose; this takes none"),
        ("/routing?rsk=high", "there is no parameter rsk; this takes incident"),
        ("/incidents?risk=worst", "risk must be 'low', 'medium' or 'high'"),
        ("/incidents?limit=many", "limit must be a whole number"),
        ("/incidents?since=2026-02-01&until=2026-01-01", "since must come before until"),
        ("/devices/detail", "name is missing"),
    ],
)
def test_a_mistake_is_refused_in_plain_words(site, path, detail):
    answer = site.api.get(path)
    assert (answer.status_code, answer.json()["detail"][: len(detail)]) == (422, detail)


def test_the_work_list_is_ranked_by_building_and_keeps_notes_across_a_restart(site):
    now = time.time()
    probe, small, large, _ = raise_all(
        site,
        trouble(PROBE, "broken_sensor", standing=True, since=now - 9.5 * DAY),
        trouble(CAFE, "waste", standing=True, waste=Waste(4, "kWh")),
        trouble(PUMP, "waste", standing=True, waste=Waste(40, "kWh")),
        trouble(PUMP, "spike"),
    )
    site.api.post(f"/incidents/{probe}/owner", json={"owner": "=cmd()"}).raise_for_status()
    site.api.post(f"/incidents/{probe}/notes", json={"text": "ordered, été"}).raise_for_status()
    site.__exit__()
    with site:
        work = {each["name"]: each["items"] for each in site.get("/work")}
        assert [[item["id"] for item in items] for items in work.values()] == [[large], [small, probe]]
        assert (work["cedar"][1]["owner"], work["cedar"][1]["notes"][0]["author"]) == ("=cmd()", "ada")
        assert site.get("/status")["open_standing"] == 3
        text = site.api.get("/work.csv", params={"place": "cedar"}).content.decode("utf-8-sig")
    cafe, last = csv.DictReader(io.StringIO(text))
    assert (cafe["Device"], cafe["Waste per day"]) == (CAFE, "4.0")
    assert (last["Age in days"], last["Owner"], last["Notes"]) == ("9", "'=cmd()", "ada: ordered, été")


def test_a_true_verdict_after_a_false_one_pages_again_with_the_notes(site):
    [first] = raise_all(site, trouble(PUMP, "stopped", "high"))
    site.api.post(f"/incidents/{first}/notes", json={"text": "rang the plumber"}).raise_for_status()
    site.post(f"/incidents/{first}/verdict", verdict=False)
    second = site.post(f"/incidents/{first}/verdict", verdict=True)["reopened_as"]
    assert [(each.id, each.status, each.risk) for each in site.alerts] == [
        (first, "firing", "high"),
        (first, "resolved", "high"),
        (second, "firing", "high"),
    ]
    assert site.alerts[-1].conditions[0].is_active
    assert "noted: rang the plumber" in [step["text"] for step in site.get(f"/incidents/{second}/timeline")["steps"]]
    site.post(f"/incidents/{second}/verdict", verdict=False)
    site.post(f"/incidents/{first}/verdict", verdict=True)
    assert site.get("/incidents", status="firing") == []


def test_a_second_operator_learns_of_the_first(site):
    path = f"/incidents/{site.incident(PUMP)['id']}"
    site.post(f"{path}/acknowledge")
    site.post(f"{path}/verdict", verdict=True)
    with api_client(site, "bea") as bea:
        assert bea.post(f"{path}/acknowledge").json()["detail"] == "ada has already acknowledged it"
        assert bea.post(f"{path}/acknowledge", json={"take_over": True}).json()["acknowledged"]["author"] == "bea"
        assert bea.post(f"{path}/verdict", json={"verdict": False, "instead_of": ""}).status_code == 409
        assert site.get(path)["verdict"]["author"] == "ada"
    assert "replaces the verdict of ada" in site.run("incidents", "verdict", path[11:], "false").stdout


def test_a_spray_of_topics_does_not_push_out_a_frequent_rejection(db):
    rejections.add(db, [Rejection(0, "often", "bad_json", "", "")] * 3)
    for number in range(300):
        rejections.add(db, [Rejection(1, f"once/{number}", "bad_json", "", "")])
    counts = {rejection.topic: count for rejection, count in rejections.by_topic(db)}
    assert (counts["often"], counts["once/299"], len(counts)) == (3, 1, rejections.TOPICS_PER_REASON + 1)


def test_a_large_site_is_copied_in_slices(site, monkeypatch):
    monkeypatch.setattr(queries, "SLICE", 4)
    for number in range(10):
        site.hear(f"campus/elm/{number % 3}/meter{number}", {"level": 1})
    assert site.get("/devices")["total"] == 10
    site.post("/devices/retire", name="campus/elm/0/meter9")
    assert [zone["devices"] for zone in site.get("/rooms")] == [3, 3, 3]
