"""Faults that once hid behind one another, through the whole pipeline."""

import pytest

from quadwatch.detect.numeric.bank import Bank
from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.events import Link, Loss, Tick
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from support.traffic import MONDAY, climate, message, run_online, times

ROOM = "campus/a/1/probe"
WARM = [{"attribute": "t", "max": 30}]


def firing(output):
    return [incident for incident in output.incidents if incident.status == "firing"]


def test_door_openings_do_not_hide_a_real_failure():
    failure = MONDAY + 4 * DAY + 20 * HOUR

    def reading(time):
        return 35 if time >= failure or time % DAY in (36_000, 43_200, 54_000) else 20

    output = run_online([message(time, ROOM, {"t": reading(time)}) for time in times(5)], hard_limits=WARM)
    assert [each.risk for each in firing(output) if each.kind == "limit" and each.updated_at == failure] == ["high"]


def test_a_worsening_reading_is_told_and_the_latest_is_always_stored():
    readings = (30.5, 38, 47, 55, 61.5, 60)
    output = run_online([message(MONDAY + n, ROOM, {"t": t}) for n, t in enumerate(readings)], hard_limits=WARM)
    assert [each.evidence[0].observed for each in firing(output)] == [30.5, 38, 47, 61.5]
    (latest,) = output.refreshed
    piece = latest.evidence[0]
    assert (piece.first, piece.worst, piece.latest) == (30.5, 61.5, 60) and "t 60," in latest.summary


@pytest.mark.parametrize(("limit", "value"), [({"max": 0}, True), ({"min": 1}, False)])
def test_a_hard_limit_holds_for_a_boolean(limit, value):
    readings = [message(MONDAY, ROOM, {"flag": not value}), message(MONDAY + 1, ROOM, {"flag": value})]
    (incident,) = run_online(readings, hard_limits=[{"attribute": "flag"} | limit]).incidents
    assert incident.updated_at == MONDAY + 1 and f"flag is {str(value).lower()}" in incident.summary


def test_a_rule_that_renames_a_device_leaves_its_limit_armed():
    rules, limits = [{"topic": "campus/{building}/{room}/{device}"}], [WARM[0] | {"device": "campus/a/*"}]
    (incident,) = run_online([message(MONDAY, ROOM, {"t": 40})], rules=rules, hard_limits=limits).incidents
    assert incident.devices == ("a/1/probe",)


def test_each_loss_of_messages_is_told_even_behind_an_outage():
    events = [Link(MONDAY, up=False), Link(MONDAY + 200, up=True), Loss(MONDAY + 200, "full", 7)]
    told = firing(run_online([*events, Loss(MONDAY + 260, "full", 9)]))
    assert "no connection" in told[0].summary and "7 messages lost" in told[1].summary
    assert "9 messages lost" in told[2].summary


@pytest.mark.parametrize(("relearn", "why"), [(False, "retired"), (True, "afresh")])
def test_forgetting_a_device_ends_its_incidents(relearn, why):
    events = [message(MONDAY, ROOM, {"t": 40}), ForgetDevice(MONDAY + 1, "ada", ROOM, relearn)]
    resolved = run_online(events, hard_limits=WARM).incidents[-1]
    assert resolved.status == "resolved" and why in resolved.resolution


def test_one_bad_reading_lasts_until_the_next_good_one():
    odd = MONDAY + 5 * DAY
    traffic = climate(ROOM, 6, change=lambda time, body: body | ({"co2": 4000} if time == odd else {}))
    resolved = run_online([*traffic, Tick(MONDAY + 6 * DAY)]).incidents[-1]
    assert (resolved.status, resolved.starts_at, resolved.ends_at) == ("resolved", odd, odd + 10 * MINUTE)


def test_a_bug_in_scoring_or_forgetting_loses_no_row_and_no_limit(monkeypatch):
    settings = Settings(timezone="UTC", hard_limits=WARM)
    pipeline = Pipeline(settings, {}.__getitem__)
    monkeypatch.setattr(Bank, "measure", lambda *_: 1 / 0)
    monkeypatch.setattr(pipeline.detectors.joint, "forget", lambda *_: 1 / 0)
    entries = Decoder(settings).decode(message(MONDAY, ROOM, {"t": 40}))
    output = pipeline.process([*entries, ForgetDevice(MONDAY + 1, "ada", ROOM)])
    assert output.events[0].rows[0].value == 40 and output.incidents[0].kind == "limit"
    assert pipeline.detectors.failures == {"numeric": 1, "joint": 1} and not pipeline.registry.devices
