import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pkgutil import iter_modules, resolve_name

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadwatch.cli.commands.silence import seconds
from quadwatch.console import api, charts
from quadwatch.domain.arrays import HISTORY
from quadwatch.domain.errors import UsageError
from quadwatch.domain.models import TrainingRequest, TrainingResult
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR, iso
from quadwatch.operations.models import jobs
from quadwatch.runtime import queries
from support.console import Site
from support.processes import wait_for
from support.traffic import climate, merged, message, times

ROOM, METER, OVEN = "campus/alder/101/climate", "campus/alder/101/meter", "campus/birch/1/oven"
ROUTERS = [resolve_name(f"{api.__name__}.{module.name}:router") for module in iter_modules(api.__path__)]


def test_a_site_shows_what_is_ready_what_is_learning_and_its_history(tmp_path, broker):
    start = time.time() - DAY - 60
    meter = [message(at, METER, {"energy": 100 + 6 * (at - start) / HOUR}) for at in times(1, 120, start)]
    with Site(broker, tmp_path / "data").learn(merged(climate(ROOM, 1, 120, start), meter)) as site:
        site.hear(ROOM, {"temperature": 20.25})
        site.hear("lab_bench3", {"volts": 3.3, "mode": "idle"})

        wait_for(lambda: site.get("/status")["series_learning"] == 2)
        status = site.get("/status")
        assert (status["devices"], status["series_ready"]) == (3, 3)
        assert status["half_ready_at"] is None  # one message shows no pace
        zones = {zone["name"]: (zone["building"], zone["devices"]) for zone in site.get("/rooms")}
        assert zones == {"campus/alder/101": ("campus/alder", 2), "lab_bench3": ("", 1)}
        [bench] = site.get("/devices", state="learning")["devices"]
        assert bench["why"] == "2 of 2 series need more history; one message so far"
        for _ in range(2):
            site.hear("lab_bench3", {"volts": 3.3, "mode": "idle"})
        assert site.get("/status")["half_ready_at"] >= status["now"]
        assert all(each["ready_at"] for each in site.get("/devices/detail", name="lab_bench3")["attributes"])
        assert {row["value"] for row in site.get("/devices/rows", name="lab_bench3")} == {3.3, "idle"}

        chart = site.get("/devices/history", name=ROOM, attribute="temperature", since=iso(start - 1))
        assert len(chart["times"]) == 721  # the stored readings, and the one since the checkpoint
        assert chart["values"][-1] == 20.25
        assert chart["low"][0] is None
        assert 18 < chart["low"][-1] < chart["high"][-1] < 24
        counted = site.get("/devices/history", name=METER, attribute="energy")
        assert counted["per_hour"]
        assert counted["values"] == pytest.approx([6] * len(counted["times"]), 1e-3)
        assert (
            site.api.get("/devices/history", params={"name": "lab_bench3", "attribute": "never_sent"}).status_code
            == 404
        )


def test_incidents_are_ranked_filtered_and_acknowledged(site):
    site.incident(METER)
    site.resolve_all()
    high, medium = site.incident(OVEN), site.incident(ROOM, "damp")

    def found(**query):
        return [incident["devices"][0] for incident in site.get("/incidents", **query)]

    assert found() == [OVEN, ROOM, METER]
    assert found(zone="campus/alder", status="firing") == found(risk="medium") == found(limit=1, offset=1) == [ROOM]
    assert found(zone="campus/ald") == found(device="campus/alder/101") == found(zone="%") == []
    assert [(d["name"], d["state"]) for d in site.get("/devices")["devices"]][:2] == [(OVEN, "high"), (ROOM, "medium")]
    assert {zone["name"]: zone["state"] for zone in site.get("/rooms")}["campus/birch/1"] == "high"
    assert site.post(f"/incidents/{high['id']}/acknowledge")["acknowledged"]["author"] == "ada"
    assert site.get(f"/incidents/{medium['id']}")["acknowledged"] is None
    assert site.api.get("/incidents/nothing").status_code == 404


def test_devices_are_searched_retired_and_relearned(site):
    for name in (ROOM, METER, OVEN):
        site.hear(name, {"level": 1})

    def listed(*arguments):
        return [device["name"] for device in json.loads(site.run("devices", "--json", *arguments).stdout)]

    assert listed("ALDER", "met") == [METER]
    assert listed("--zone", "campus/birch/") == [OVEN]
    site.run("devices", "--retire", OVEN)
    site.run("devices", "--relearn", ROOM)
    assert listed() == [ROOM, METER]
    site.hear(ROOM, {"level": 2})
    assert site.get("/devices/history", name=ROOM, attribute="level")["values"] == [2]
    assert "knows no device" in site.run("devices", "--retire", OVEN, expect=1).stderr


def test_names_stay_text_in_a_terminal(site):
    site.incident("lab/[bold]x\u202e\x1b[2J")
    site.run("silence", "--zone", "lab", "--for", "1h", "--reason", "[red]a\x1b[2J\nb")
    for command in ("status", "devices", "silence"):
        shown = site.run(command).stdout
        assert "\x1b" not in shown
        assert "[bold]x\\u202e\\x1b[2J" in shown or "[red]a\\x1b[2J\\nb" in shown
        assert "\x1b" not in site.run(command, "--json").stdout


def test_rejected_messages_are_listed_with_their_reasons(site):
    site.hear(ROOM, '{"broken')
    assert [(r["topic"], r["reason"]) for r in site.get("/rejections")] == [(ROOM, "bad_json")]
    assert site.get("/status")["rejected"] == 1


def test_a_sparkplug_node_that_no_birth_has_named_is_a_problem(site):
    only_an_alias = bytes.fromhex("120410075001")
    site.send(Message(time.time() - 2 * HOUR, "spBv1.0/plant/NDATA/mended", only_an_alias))
    assert not site.get("/status")["warnings"]
    site.send(Message(time.time(), "spBv1.0/plant/NDATA/edge1", only_an_alias))
    (problem,) = site.get("/status")["warnings"]
    assert problem.startswith("Sparkplug data on spBv1.0/plant/NDATA/edge1 was not watched") and "rebirth" in problem


def test_the_overview_answers_while_ingest_is_stuck(site, monkeypatch):
    site.incident(OVEN)
    site.get("/rooms")
    monkeypatch.setattr(queries, "PATIENCE", 0.05)
    stuck, freed = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        pool.submit(site.ask, lambda: (stuck.set(), freed.wait(60)))
        stuck.wait(60)
        try:
            assert (site.get("/status")["open_high"], len(site.get("/incidents")), len(site.get("/rooms"))) == (1, 1, 1)
        finally:
            freed.set()


def test_models_are_listed_and_an_unusable_one_is_not_rolled_back_to(site):
    def finish(outcome, artifact=b""):
        request, result = TrainingRequest("risk", 1e9, "a test"), TrainingResult(outcome, "why", artifact)
        site.ask(lambda: jobs.finish(site.db, request, result, 1e9))

    finish("refused")
    finish("promoted")
    assert [(run["name"], run["in_use"]) for run in site.get("/models")] == [("dart-2", False), ("dart-1", False)]
    assert site.api.post("/models/rollback").status_code == 409
    assert site.api.post("/models/rollback", json={"model": "dart-1"}).status_code == 404
    assert "no longer stored" in site.api.post("/models/rollback", json={"model": "dart-2"}).json()["detail"]
    finish("promoted", b"from another version")
    assert "cannot use dart-3" in site.api.post("/models/rollback", json={"model": "dart-3"}).json()["detail"]


def test_the_silence_command(site):
    site.incident(OVEN)
    made = site.run("silence", "--zone", "campus/birch/#", "--for", "1h30m", "--reason", "works", "--json")
    assert (json.loads(made.stdout)["covers"], made.stderr) == (1, "")
    assert "(silenced)" in site.run("status").stdout
    assert "no device in the zone rowan" in site.run("silence", "--zone=rowan", "--for=1h", "--reason=x").stderr
    assert "90 days" in site.run("silence", "--zone=birch", "--for=91d", "--reason=x", expect=2).stderr
    assert "--reason" in site.run("silence", "--zone=birch", "--for=1h", expect=2).stderr
    site.run("silence", "--end", json.loads(made.stdout)["id"])
    assert [each["zone"] for each in json.loads(site.run("silence", "--json").stdout)] == ["rowan"]
    for wish in ({}, {"kind": "silent", "zon": "campus"}, {"zone": "/"}):
        assert site.api.post("/silences", json=wish | {"seconds": 60, "reason": "x"}).status_code == 422


def test_no_route_hides_another():
    routes = [(method, route.path) for router in ROUTERS for route in router.routes for method in route.methods]
    assert len(routes) == len(set(routes)) > 0


def test_spans_as_people_type_them():
    assert [seconds(text) for text in ("90m", "1h30m", "1.5 Hours", " 1 hr 30 min")] == [5400] * 4
    for text in ("2", "2 months", "1,5h", "-1h", "h", "1h!"):
        with pytest.raises(UsageError):
            seconds(text)


@settings(max_examples=25)
@given(st.integers(0, 5000), st.integers(0, 2**32))
def test_thinning_keeps_order_and_extremes(count, seed):
    points = np.zeros(count + 1, HISTORY)
    points["time"], points["value"] = np.arange(count + 1), np.random.default_rng(seed).normal(size=count + 1)
    kept = charts.thinned(points)
    assert len(kept) <= 2 * charts.BUCKETS + 2
    assert (np.diff(kept["time"]) > 0).all()
    assert (kept["value"].min(), kept["value"].max()) == (points["value"].min(), points["value"].max())


def test_odd_input_gets_a_clear_answer_and_harms_nothing(site):
    site.hear(ROOM, {"co2": 1e300})
    site.hear(ROOM, {"co2": -1e300})
    odd = ['"\\ud800"', '"\\u0000"', '""', "NaN", "1e999", "null", "[]", "{"]
    bodies = {
        "/silences": ['{{"zone": {}, "seconds": 60, "reason": "x"}}', '{{"kind": "x", "seconds": {}, "reason": "x"}}'],
        "/devices/retire": ['{{"name": {}}}'],
        "/models/rollback": ['{{"model": {}}}'],
        f"{site.url}/login": ['{{"token": {}}}'],
    }
    headers = {"Content-Type": "application/json", "X-Quadwatch-Console": "1"}
    answers = [
        site.api.post(path, content=form.format(value), headers=headers)
        for path, forms in bodies.items()
        for form in forms
        for value in odd
    ]
    for moment in ("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59Z", "2026-01-01", "soon", iso(time.time() - 60)):
        for end in ("since", "until"):
            answers.append(site.api.get("/devices/history", params={"name": ROOM, "attribute": "co2", end: moment}))
    answers += [site.api.get(path, params={"offset": 10**30}) for path in ("/incidents", "/devices")]
    failed = [(answer.url.path, answer.request.content) for answer in answers if answer.status_code >= 500]
    assert failed == []
    assert all(isinstance(answer.json()["detail"], str) for answer in answers if answer.is_error)
    assert site.get("/status")["problems"] == []
