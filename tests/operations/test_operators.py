"""Verdicts, review and revocation through the commands and the API of a live gateway."""

import json
import time

import pytest
from click.testing import CliRunner

from quadwatch.cli.app import main
from quadwatch.domain.commands import RollBack
from quadwatch.domain.times import DAY
from quadwatch.operations.models.trainer import Trainer
from quadwatch.operations.verdicts import verdicts
from support.api import api_client, http_client
from support.console import Site
from support.processes import wait_for
from support.rooms import ZONE, honest_days, reading
from support.traffic import climate

DEVICE = "campus/a/1/air"


@pytest.fixture
def site(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(Trainer, "poll", lambda *_: None)  # a request for training stays to be seen
    return Site(broker, tmp_path / "data")


def learned(site):
    return site.learn(climate(DEVICE, 4, start=time.time() - 4 * DAY))


def spike(site, co2=9000):
    """The open incidents after it. A reading that came alone would wait for the points that predict it."""
    site.hear(DEVICE, json.loads(climate(DEVICE, 1, start=time.time())[0].payload) | {"co2": co2})
    return site.get("/incidents", status="firing")


def test_a_verdict_acts_at_once_survives_a_restart_and_can_be_revoked(site):
    with learned(site):
        [incident] = spike(site)
        assert incident["id"] in site.run("incidents", "list").output
        assert incident["id"] in site.run("review").output
        author = json.loads(
            site.run("incidents", "verdict", incident["id"], "False", "--note", "calibration", "--json").output
        )["author"]
        assert "calibration" in site.run("incidents", "show", incident["id"]).output
        assert spike(site) == [] and site.get("/review") == []
    with site:
        assert spike(site) == []
        assert site.get(f"/incidents/{incident['id']}/verdict")["muted"] == 2
        assert verdicts.standing(site.db) == {incident["id"]: False}
        site.run("revoke", "verdicts", author)
        assert len(spike(site)) == 1 and "false (revoked)" in site.run("incidents", "verdicts").output
        assert verdicts.standing(site.db) == {}
        clock = site.pipeline.models.state
        assert (clock.next_request or clock.requests["risk"]).force
        assert "no verdict to revoke" in site.run("revoke", "verdicts", author, expect=1).output


def test_each_verdict_has_its_author_and_the_one_before_returns(site):
    with site, api_client(site, "eve") as eve:
        path = f"/incidents/{site.incident(DEVICE)['id']}/verdict"
        assert site.get(path) is None
        site.post(path, verdict=True)
        assert eve.post(path, json={"verdict": False}).json()["author"] == "eve"
        assert site.get("/incidents")[0]["status"] == "firing"  # a hard limit
        site.post("/verdicts/revoke", author="eve")
        assert {"author": "ada", "verdict": True}.items() <= site.get(path).items()


def test_review_asks_and_records_the_answer(site):
    with learned(site):
        [incident] = spike(site)
        asked = CliRunner().invoke(main, ["review", "--ask", "--data-dir", str(site.data_dir)], input="what\nYes\n")
        assert f"{incident['id']} judged true" in asked.output


def test_nothing_is_open_without_a_token_and_mistakes_are_named(site):
    with site, http_client(f"{site.url}/api/v1") as anyone:
        reads = ("/verdicts", "/review", "/labels/held", "/activity", "/blocks", "/audit", "/audit/head")
        writes = ("/incidents/1/verdict", "/verdicts/revoke", "/labels/revoke", "/blocks")
        answers = [*map(anyone.get, reads), *(anyone.post(path, json={}) for path in writes), anyone.delete("/blocks")]
        assert {answer.status_code for answer in answers} == {401}
        assert "no incident abc" in site.run("incidents", "verdict", "abc", "true", expect=1).output
        assert "expected an id" in site.run("incidents", "show", "../models", expect=2).output
        assert "no label from" in site.run("revoke", "labels", "nobody", expect=1).output


def test_held_back_labels_are_listed_and_a_principal_can_be_revoked(site, peer):
    with site.learn(honest_days(3, time.time() - 3 * DAY - 900)):
        site.hear(f"{ZONE}/air", reading(0, "empty").payload.decode())
        peer.publish(f"{ZONE}/phone/feedback", {"principal": "\x1b[2Jeve", "activity": "party"})
        peer.publish(f"{ZONE}/phone/feedback", {"principal": "ann", "activity": "empty"})
        vetted = wait_for(lambda: [body for topic, body in peer.received if topic == f"quadwatch/zones/{ZONE}/labels"])
        assert [json.loads(body)["principal"] for body in vetted] == ["ann"]
        listed = site.run("labels", "held", "--zone", "site/elm").output
        assert "eve" in listed and "\x1b" not in listed and site.get("/labels/held", zone="site/el") == []
        before = site.get("/activity")[0]["examples"]
        forgotten = json.loads(site.run("revoke", "labels", "ann", "--json").output)["revoked"]
        assert 0 < forgotten == before - site.get("/activity")[0]["examples"]
        assert ZONE in site.run("labels", "rooms").output


def test_the_audit_log_has_incidents_verdicts_and_models_and_its_head_is_published(site, peer, tmp_path):
    with site:
        site.post(f"/incidents/{site.incident(DEVICE)['id']}/verdict", verdict=True)
        site.send(RollBack(time.time(), "bea", "test", "test-1", "why"))
        entries = [(entry["kind"], entry["author"]) for entry in site.get("/audit")[::-1]]
        assert entries == [("incident", "gateway"), ("verdict", "ada"), ("model", "bea")]

        def heads():
            return [body for topic, body in peer.received if topic == "quadwatch/audit/head"]

        wait_for(lambda: site.get("/audit/head") in map(json.loads, heads()), what="the head")
        (tmp_path / "heads").write_bytes(b"\n".join(heads()))
        assert "Entries: 3" in site.run("audit", "verify", "--head", tmp_path / "heads").output


@pytest.mark.parametrize("is_on", [False, True])
def test_verdicts_over_mqtt_are_off_by_default(broker, peer, tmp_path, is_on):
    with Site(broker, tmp_path / "data", **({"mqtt_verdicts": True} if is_on else {})) as site:
        first, second = (site.incident(f"campus/a/{room}/air")["id"] for room in (1, 2))
        site.post(f"/incidents/{first}/verdict", verdict=True)

        def has_taken():
            received = site.metric("messages_received_total")
            for body in ("{broken", {"id": first, "verdict": False}, {"id": second, "verdict": False}):
                peer.publish("quadwatch/verdicts/bea", body)
            peer.publish("campus/a/3/air", "1")
            wait_for(lambda: site.metric("messages_received_total") > received)
            return site.get(f"/incidents/{second}/verdict")

        if is_on:
            assert wait_for(has_taken)["author"] == "bea@mqtt"
        else:
            assert not any(has_taken() for _ in range(5))
        assert site.get(f"/incidents/{first}/verdict")["author"] == "ada"
