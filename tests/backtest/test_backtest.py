import json
import pickle
import shutil
from functools import partial
from hashlib import sha256
from multiprocessing import active_children
from pathlib import Path

import pytest

from quadwatch.backtest import shares, sources, workers
from quadwatch.backtest.backtest import Trial, backtest
from quadwatch.backtest.job import without_secrets
from quadwatch.backtest.workers import Cores
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.times import DAY, HOUR
from quadwatch.ingest.recordings.columns import Hints
from quadwatch.operations.reports import page
from quadwatch.operations.reports.report import Counts
from quadwatch.settings import Settings
from support.engines import learn
from support.freezers import FAILURE, LIMIT, LIMIT_FILE, campus, freezer
from support.processes import quadwatch
from support.traffic import MONDAY, merged, write_recording


def trial(name="now", **settings):
    return Trial(name, Settings(**{"timezone": "UTC", "hard_limits": [LIMIT]} | settings))


def files(*paths):
    return partial(sources.from_files, paths, Hints())


def contents(folder):
    return {file.name: sha256(file.read_bytes()).digest() for file in folder.iterdir()}


@pytest.fixture
def recording(tmp_path):
    return write_recording(tmp_path / "past.jsonl", campus())


def test_a_small_site_gives_the_incidents_of_a_replay(recording, tmp_path):
    report = backtest(files(recording), [trial()], Cores())
    replayed = {each.id: each.summary for each in learn(tmp_path / "data", campus(), hard_limits=[LIMIT])}
    assert {each.id: each.summary for each in report.incidents} == replayed and len(replayed) == 6
    assert report.response is None and len(report.charts) == 2
    assert backtest(files(recording), [trial()], Cores(), MONDAY + DAY).totals.pages == 1
    with pytest.raises(QuadwatchError, match="none is in the period"):
        backtest(files(recording), [trial()], Cores(), MONDAY + 9 * DAY)


@pytest.mark.slow
def test_the_report_does_not_depend_on_the_number_of_workers(recording, monkeypatch):
    monkeypatch.setattr(shares, "SMALLEST_SHARE", 1)
    monkeypatch.setattr(shares, "HELD_ROWS", 100)
    monkeypatch.setattr(workers, "SHARE_BYTES", 1)
    with Cores(2).started_for([recording]) as cores:
        alone, together = (backtest(files(recording), [trial()], each) for each in (Cores(1), cores))
    assert page.as_json(alone) == page.as_json(together) and page.as_html(alone) == page.as_html(together)
    assert alone.by_building == {"alder": Counts(5, 2), "birch": Counts(1, 1)} and alone.series == 3


def test_workers_that_were_started_for_a_large_file_end_when_it_cannot_be_read(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "SHARE_BYTES", 1)
    (path := tmp_path / "past").write_text("{\n")
    before = set(active_children())
    with pytest.raises(QuadwatchError, match="nothing in"), Cores(2).started_for([path]) as cores:
        assert len(set(active_children()) - before) == 2
        backtest(files(path), [trial()], cores)
    assert set(active_children()) <= before


def test_a_share_holds_whole_buildings_in_their_first_order(tmp_path, monkeypatch):
    monkeypatch.setattr(shares, "SMALLEST_SHARE", 300)
    monkeypatch.setattr(shares, "HELD_ROWS", 50)
    path = write_recording(tmp_path / "past", merged(*(freezer(name) for name in "edcba")))
    events = list(files(path)(settings := Settings(timezone="UTC"), lambda _: None))
    with (tmp_path / "spool").open("w+b") as spool:
        splitter = shares.Splitter(settings, spool)
        splitter.take(events)
        assert splitter.groups() == [("a", "b"), ("c", "d"), ("e",)]
        assert list(splitter.share(("c", "d")).events()) == [e for e in events if e.device.split("/")[1] in "cd"]


def test_a_gap_is_told_once_and_one_buildings_silence_is_its_outage(tmp_path, monkeypatch):
    def is_heard(message):
        hour = (message.received - MONDAY) / HOUR
        return not (80 < hour < 86 or ("birch" in message.topic and 100 < hour < 106))

    monkeypatch.setattr(shares, "SMALLEST_SHARE", 1)
    monkeypatch.setattr("quadwatch.runtime.replay.Player._train", lambda _: iter(()))
    traffic = merged(*(freezer(building, days=5, name=name) for building in ("alder", "birch") for name in "abcd"))
    report = backtest(files(write_recording(tmp_path / "past", filter(is_heard, traffic))), [trial()], Cores(1))
    assert [(each.kind, each.building) for each in report.incidents] == [("ingest_gap", None), ("outage", "birch")]
    of_files = backtest(files(tmp_path / "past"), [trial()], Cores(1), counts_gaps=False)
    assert [each.kind for each in (*of_files.incidents, *of_files.worst)] == ["outage", "outage"]
    assert [group.examples for group in of_files.unwatched if group.reason == "gap"] == [["6 h from Thu 8 Jan 08:00"]]
    assert "There were no data for 6 h" in page.as_html(of_files)


def test_two_settings_show_what_would_come_and_go(recording):
    limits = [
        LIMIT | {"device": "*alder*", "for": "30m"},
        LIMIT | {"device": "*birch*", "risk": "medium"},
        {"device": "*cedar*", "attribute": "x", "min": 40},
    ]
    report = backtest(files(recording), [trial(), trial("new", hard_limits=limits)], Cores(1))
    changes = report.comparison
    assert [each.building for each in changes.disappear] == ["alder"] * 4
    assert ([each.building for each in changes.appear], [each.building for each in changes.lowered]) == (
        ["cedar"],
        ["birch"],
    )
    assert (changes.unchanged, changes.raised, changes.before.pages, changes.after) == (1, [], 6, report.totals)
    assert "Would disappear (4)" in page.as_html(report)


def test_the_stored_log_is_run_under_new_settings_and_left_untouched(tmp_path):
    learn(tmp_path, campus())
    before = contents(tmp_path)
    changed = trial(ignore_topics=["campus/birch/#"], zones={"campus/elm/2": ["campus/alder/*"]})
    with sources.untouched(tmp_path) as db:
        report = backtest(partial(sources.from_log, db, 0, FAILURE[0] + HOUR), [changed], Cores())
    assert report.by_building == {"elm": Counts(5, 2)} and contents(tmp_path) == before


def test_workers_get_no_secrets():
    settings = Settings(username="u", password="hunter2", webhook=["https://example.org/hunter2"], hard_limits=[LIMIT])
    sent = without_secrets(settings)
    assert b"hunter2" in pickle.dumps(settings) and b"hunter2" not in pickle.dumps(sent)
    assert sent.hard_limits == settings.hard_limits


def test_one_command_takes_a_table_to_a_comparison(tmp_path, monkeypatch):
    monkeypatch.setenv("QUADWATCH_DATA_DIR", str(tmp_path / "live"))
    (table := tmp_path / "freezer.csv").write_text("time,x\n2026-01-05 01:00,1\nnoon,1\n2026-01-05 02:00,90\n")
    (config := tmp_path / "new.toml").write_text(LIMIT_FILE)
    done = quadwatch("backtest", table, "--compare", config, "--json", "--workers", 1, "--timezone", "UTC")
    found = json.loads(done.stdout)
    assert len(found["comparison"]["appear"]) == 1 and "pages go from 0 to 1" in done.stderr
    assert "rejected" in [group["reason"] for group in found["unwatched"]] and not (tmp_path / "live").exists()
    assert "overwritten" in quadwatch("backtest", table, "--output", table, expect=2).stderr


def test_a_folder_of_the_first_format_is_read_without_being_upgraded(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "store/formats/1/data.zip", tmp_path)
    before = contents(tmp_path)
    with sources.untouched(tmp_path) as db:
        events = list(sources.from_log(db, 0, 4e9, trial().settings, lambda _: None))
    assert len(events) > 100 and contents(tmp_path) == before
