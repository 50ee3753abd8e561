"""A folder and a backup that version 0.2.0 made, with open dangers, an acknowledgement and a silenced incident."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from quadwatch.domain.times import HOUR, MINUTE
from quadwatch.operations.audit import audit
from quadwatch.operations.notify import acknowledgements, silences
from quadwatch.store import backups, database, incidents
from support.console import run
from support.desk import Desk, receivers

KEPT = Path(__file__).with_name("upgrades") / "2"
EXPECTED = json.loads((KEPT / "expected.json").read_text())
PUCK, DETECTOR = "campus/fir/1/puck", "campus/fir/1/detector"
SETTINGS = {
    "hard_limits": [{"attribute": "f", "max": -15}],
    "harm": {"room_cold": {"minutes": 0}, "room_unventilated": {"minutes": 0}},
    "routes": [{"to": "default", "escalate_to": "default", "escalate_after": "30d"}],
} | receivers()


@pytest.fixture(params=["folder", "backup"])
def old(request, tmp_path):
    shutil.unpack_archive(KEPT / "data.zip", tmp_path)
    if request.param == "folder":
        return tmp_path / "data"
    backups.restore(tmp_path / "backup.db", tmp_path / "restored")
    return tmp_path / "restored"


@pytest.fixture
def desk(old, monkeypatch):
    with closing(Desk(old, monkeypatch)) as desk:
        with closing(database.open_as_it_is(old)) as db:
            (desk.now,) = db.execute("SELECT max(last) FROM log").fetchone()
            (waiting,) = db.execute("SELECT max(id) FROM outbox").fetchone()
        desk.start(**SETTINGS)
        desk.engine.commit(desk.engine.reconcile())
        desk.db.execute("DELETE FROM outbox WHERE id <= ?", (waiting,))
        yield desk


def test_it_opens_whole(old, desk):
    assert {each.id: each.revision for each in desk.open()} == {
        each["id"]: each["revision"] for each in EXPECTED["open"]
    }
    pipeline = desk.engine.pipeline
    assert pipeline.tracker.state.open.keys() == {each["id"] for each in EXPECTED["open"]}
    assert list(pipeline.models.state.models.values()) == EXPECTED["models"]
    assert (~pipeline.bank.learning()).sum() >= EXPECTED["ready"] - 1  # which also counts a series of words
    assert not list(audit.problems(desk.db))
    assert len(run("export", "--data-dir", old).stdout.splitlines()) == EXPECTED["rows"]


def test_what_is_open_stays_acknowledged_or_silenced_and_pages_no_one(desk):
    for _ in range(3):
        desk.hear(PUCK, water_leak=True)
        desk.hear(DETECTOR, smoke=True, tamper=True)
        desk.hear("campus/gum/1/fan", fault=True)
        desk.hear("campus/dale/2/wall", room_temp_c=5)
        desk.hear("campus/cedar/1/freezer", f=5)
        desk.wait(MINUTE)
    assert desk.alerts() == desk.notifications() == []
    (dangers,), (fan,) = (incidents.find(desk.db, place=place) for place in ("fir", "gum"))
    assert dangers.has_danger and acknowledgements.of(desk.db, dangers)
    assert silences.as_heard(silences.active(desk.db, desk.now), fan)[1]


def test_what_was_open_ends_when_it_is_mended(desk):
    desk.hear(PUCK, water_leak=False)
    desk.hear(DETECTOR, smoke=False, tamper=False)
    desk.hear("campus/cedar/1/freezer", f=-20)
    for _ in range(18):
        desk.hear("campus/dale/2/wall", room_temp_c=20)
        desk.wait(HOUR / 6)
    ended = {alert["building"] for alert in desk.alerts() if alert["resolution"] == "back to normal"}
    assert {"fir", "cedar", "dale"} <= ended


def test_the_rules_know_what_was_usual_for_the_boiler_and_the_fridge(desk):
    for _ in range(9):
        desk.hear("campus/dale/0/boiler", hws_temp_c=45)
        desk.hear("campus/dale/1/fridge", temp_c=12)
        desk.wait(HOUR / 6)
    paged = {each["kind"] for alert in desk.alerts() for each in alert["conditions"] if each["risk"] == "high"}
    assert {"stopped", "too_warm"} <= paged


def test_a_migration_with_a_low_number_is_applied_too(old, tmp_path, monkeypatch):
    (script := tmp_path / "009_late.sql").write_text("CREATE TABLE late (x);\n")
    scripts = sorted([*database.migrations(), script], key=lambda each: each.name)
    monkeypatch.setattr(database, "migrations", lambda: scripts)
    for _ in range(2):
        with closing(database.open_for_writing(old)) as db:
            assert db.execute("SELECT count(*) FROM late").fetchone() == (0,)
