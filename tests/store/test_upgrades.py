"""A folder and a backup that the release of format 1 made, with open incidents and every command that it knew."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from runpy import run_path

import pytest
from msgspec.structs import asdict

from quadwatch.domain.events import Command, TrainingEnded
from quadwatch.domain.times import DAY
from quadwatch.operations.audit import audit
from quadwatch.operations.notify import notices
from quadwatch.operations.notify.alertmanager import Alertmanager
from quadwatch.operations.verdicts import verdicts
from quadwatch.settings import Settings
from quadwatch.store import backups, checkpoints, incidents, log_index, log_search, series
from quadwatch.store.database import FILE_NAME, migrations, open_as_it_is, open_for_reading, pending_migrations, upgrade
from quadwatch.store.folder import Lock
from support.console import run
from support.engines import feed, learn, opened_engine
from support.processes import quadwatch, wait_for
from support.threaded import GatewayThread, logged
from support.traffic import MONDAY, climate, merged, message

KEPT = Path(__file__).with_name("upgrades") / "1"
EXPECTED = json.loads((KEPT / "expected.json").read_text())
OPEN = {each["id"]: each for each in EXPECTED["open"]}
LIMITS = [{"attribute": "f", "max": -15}]
FREEZER, METER, NEW = "campus/cedar/1/freezer", "campus/alder/0/meter", "campus/new/1/box"
WELL = ["campus/alder/2/climate", "campus/birch/2/climate"]
RELEASED_MIGRATIONS = {
    "001_core.sql": "bcd34984b7cd",
    "002_console.sql": "40cc0af678dc",
    "003_response.sql": "b987e8aadc1d",
}


@pytest.fixture(params=["folder", "backup"])
def old(request, tmp_path):
    shutil.unpack_archive(KEPT / "data.zip", tmp_path)
    if request.param == "folder":
        return tmp_path / "data"
    backups.restore(tmp_path / "backup.db", tmp_path / "restored")
    return tmp_path / "restored"


def ready(pipeline):
    return (~pipeline.bank.learning()).sum()


def test_no_migration_of_format_1_has_changed():
    scripts = migrations()
    digests = {script.name: hashlib.sha256(script.read_bytes()).hexdigest()[:12] for script in scripts}
    assert RELEASED_MIGRATIONS.items() <= digests.items()
    numbers = [script.name.partition("_")[0] for script in scripts]
    assert len(set(numbers)) == len(numbers)
    assert {len(number) for number in numbers} == {3}  # they are sorted as text


def test_its_alerts_keep_their_labels_in_alertmanager(old):
    """Another label would make another alert, which pages again."""
    receiver = Alertmanager(1, "http://127.0.0.1:9", Settings())
    with closing(open_for_reading(old)) as db:
        (alerts,) = map(json.loads, receiver.reminders(notices.firing(db)))
    assert not any({"building", "category", "fingerprint"} & alert["labels"].keys() for alert in alerts)
    assert all({"gateway", "incident"} <= alert["labels"].keys() for alert in alerts)


def test_it_opens_whole_and_a_healthy_hour_pages_no_one(old, caplog):
    with opened_engine(old, hard_limits=LIMITS) as engine:
        pipeline, db = engine.pipeline, engine.db
        if step := engine.reconcile():
            engine.commit(step)
            assert not step.output.incidents
        assert {name: case.incident.revision for name, case in pipeline.tracker.state.open.items()} == {
            name: alert["revision"] for name, alert in OPEN.items()
        }
        assert ready(pipeline) == EXPECTED["ready"]
        assert list(pipeline.models.state.models.values()) == EXPECTED["models"]
        assert list(verdicts.standing(db).values()) == [True]
        assert not list(audit.problems(db))
        now = pipeline.state.now
        told = feed(engine, merged(*(climate(room, 0.04, 900, now + 60) for room in WELL)))
        assert not [each for each in told if each.status == "firing"]
        assert FREEZER in {name for each in incidents.since(db, now + DAY) for name in each.devices}
    assert "WARNING" not in caplog.text and "ERROR" not in caplog.text


def test_every_old_command_keeps_its_meaning(old):
    upgrade(old)
    commands = logged(old, Command)
    told = [(each.__struct_config__.tag, {**asdict(each), "time": None}) for each in commands]

    def fields(tag):
        return [detail for name, detail in told if name == tag]

    def holds(tag, *wanted):
        found = fields(tag)
        return len(found) == len(wanted) and all(a.items() <= b.items() for a, b in zip(wanted, found, strict=True))

    assert {each.author for each in commands[1:]} == {"simulated"}
    assert holds("end_of_replay", {"author": "gateway"})
    assert holds("forget_device", {"device": "campus/alder/1/old", "relearn": False}, {"relearn": True})
    assert holds("retrain", {"force": True}, {"reason": "simulated", "force": False})
    assert holds("model", {"job": "risk", "model": "dart-1", "reason": "simulated"})
    changes = {"vigilance": None, "learning_rate": None, "interval_minutes": 30}
    assert holds("joint_tune", {"target": "campus/alder", "changes": changes})
    assert holds("joint_regroup", {"target": METER, "zone": "campus/alder/1"})
    assert holds("joint_clear", {"target": "campus/birch"})
    assert holds("revoke_labels", {"principal": "simulated"})
    first, second = (each["verdict"] for each in fields("verdict"))
    assert (first.is_true, second.note, second.signs[0].observed) == (True, "föreläsning", 9000)
    assert holds("revoke_verdicts", {"whose": "simulated", "incidents": (first.incident,)})
    assert holds("acknowledge", {"incident": first.incident, "risk": "high"})
    kept, ended = (each["silence"] for each in fields("silence"))
    assert (kept.zone, kept.author, ended.device) == ("campus/elm", "simulated", METER)
    assert holds("end_silence", {"id": ended.id})
    assert logged(old, TrainingEnded)[0].model == "dart-1"


@pytest.mark.parametrize("has_checkpoints", [True, False])
def test_live_it_keeps_what_is_open_and_pages_no_one(old, broker, peer, has_checkpoints):
    for file in [] if has_checkpoints else checkpoints.files(old):
        file.unlink()
    with GatewayThread(broker.url, old, hard_limits=LIMITS) as live:
        assert live.ask(lambda: ready(live.pipeline)) == EXPECTED["ready"]
        peer.publish(NEW, {"f": 7})
        wait_for(lambda: any(NEW in alert["devices"] for alert in peer.alerts()))
        assert OPEN.keys() < {each.id for each in live.ask(lambda: incidents.since(live.db, float("inf")))}
        wait_for(lambda: live.ask(lambda: log_index.span(live.db)))
        assert live.ask(lambda: log_search.latest(live.db, FREEZER, 5))[0].rows[0].value == 5
    # This broker does not hold the old gateway's session, and the gateway is right to say so.
    assert [alert["devices"] for alert in peer.alerts() if alert["kind"] != "ingest_gap"] == [[NEW]]


def test_commands_that_only_read_leave_it_as_it_is_even_beside_its_gateway(old, tmp_path):
    before = {file: file.read_bytes() for file in (old / FILE_NAME, *checkpoints.files(old))}
    with closing(Lock(old)):
        exported = quadwatch("export", "--data-dir", old)
        assert (len(exported.stdout.splitlines()), exported.stderr) == (EXPECTED["rows"], "")
        assert "is whole" in run("audit", "verify", "--data-dir", old).output
        run("backup", tmp_path / "again.db", "--data-dir", old)
        with closing(open_for_reading(old)) as db:
            assert len(series.readings(db, METER, "energy")) == 480
            with pytest.raises(sqlite3.OperationalError, match="readonly"):
                db.execute("DELETE FROM incidents")
        assert not Path(db.folder.name).exists()
    assert before == {file: file.read_bytes() for file in before}
    with closing(open_as_it_is(old)) as db:
        assert pending_migrations(db, old)


def test_its_checkpoints_are_converted_once_and_keep_the_fields_that_were_renamed(old):
    def series_field(name):
        source = checkpoints.files(old)[0]
        section = next(each for each in checkpoints.sections(source) if each.name == "series")
        return section.stamp.count(f"'{name}'")

    assert (series_field("mean_24h"), series_field("mean_36h")) == (1, 0)
    upgrade(old)
    assert (series_field("mean_24h"), series_field("mean_36h")) == (0, 1)
    converted = {file: file.read_bytes() for file in checkpoints.files(old)}
    with closing(open_as_it_is(old)) as db:  # as after a crash before the migration's commit
        run_path(str(next(each for each in migrations() if each.name.startswith("095"))))["migrate"](db)
    assert converted == {file: file.read_bytes() for file in checkpoints.files(old)}


def test_a_boiler_that_was_learned_with_no_inventory_pages_when_it_stops(tmp_path):
    """Its scale is found anew from its values, and its rule then learns from the history."""

    def boiler(first_day, last_day):
        for seconds in range(int(first_day * DAY), int(last_day * DAY), 1800):
            water = (70 if seconds < 12 * DAY else 20) + seconds % 7 / 10
            yield message(MONDAY + seconds, "campus/a/plant/boiler", {"hws_temp": water})

    learn(tmp_path, boiler(0, 9))
    for source in checkpoints.files(tmp_path):
        found = [(each.name, each.stamp, each.read()) for each in checkpoints.sections(source)]
        with source.open("wb") as file:
            checkpoints.write_sections(file, (each for each in found if each[0] not in ("inventory", "physical")))
    assert ("high", "stopped") in {(each.risk, each.kind) for each in learn(tmp_path, boiler(9, 12.5))}
