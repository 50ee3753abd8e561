import json
import random
from contextlib import closing

import pytest

from quadwatch.domain.commands import Retrain
from quadwatch.domain.events import Described, Entry, Tick
from quadwatch.domain.meanings import Claim
from quadwatch.domain.rows import Row
from quadwatch.store import bloom, claims, log, log_search
from quadwatch.store.database import open_for_writing
from support.console import run

NAMES = ["a/1", "a/10", 'a "quoted"\\', "sal/å", "rows", *(f"b/{number}" for number in range(40))]


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "CHUNK_EVENTS", 10)
    with closing(open_for_writing(tmp_path)) as opened:
        opened.execute("PRAGMA synchronous = OFF")
        yield opened


def entry(time, device, age=0):
    return Entry(time, "a/1", device, "a", "json", 1, [Row(time - age, "x", "a/10")])


def fill(db, seed):
    rng, events = random.Random(seed), []
    for time in range(400):
        others = [Tick(time), Retrain(time, "a/1"), Described(time, [Claim("message", f"d{time}")])]
        events.append(rng.choice(others) if rng.random() < 0.1 else entry(time, rng.choice(NAMES), rng.choice([0, 50])))
    for start in range(0, len(events), 3):
        log.append(db, events[start : start + 3])
    return events


def found(db, *search, **more):
    return [each for _, entries in log_search.entries(db, *search, **more) for each in entries]


@pytest.mark.parametrize("unindexed", [0, 150, 400])
@pytest.mark.parametrize("seed", range(3))
def test_a_search_gives_what_reading_everything_would(db, seed, unindexed):
    events = fill(db, seed)
    db.execute("DELETE FROM log_index WHERE position <= ?", (unindexed,))
    entries = [event for event in events if type(event) is Entry]
    for _ in range(2):
        for names in ([name] for name in NAMES[:5]):
            own = [each for each in entries if each.device in names]
            assert found(db, names) == own
            assert log_search.latest(db, names[0], 3) == own[::-1][:3]
        for names in (NAMES[:3], NAMES[2:]):
            assert found(db, names) == [each for each in entries if each.device in names]
        assert found(db) == entries
        in_time = [each for each in entries if 100 <= each.rows[0].timestamp <= 130]
        assert [each for each in found(db, since=100, until=130) if each in in_time] == in_time
        assert list(log_search.decisions(db, 400)) == [event for event in events if type(event) not in (Entry, Tick)]
        while log.index_older(db):
            pass


def test_only_chunks_that_may_hold_the_answer_are_opened(db):
    for time in range(0, 1000, 10):
        log.append(db, [entry(time + n, "rare" if time + n == 505 else f"b/{n}") for n in range(10)])
    assert len(list(log_search.entries(db, ["rare"]))) <= 3
    assert [position for position, _ in log_search.entries(db, since=200, until=215)] == [210, 220]


def test_trimming_keeps_the_latest_claim_of_each_kind_up_to_a_cap(db, monkeypatch):
    monkeypatch.setattr(claims, "MAX_CLAIMS", 3)
    said = [Claim("message", "gone"), *(Claim("message", "a", "x", unit=unit) for unit in "WK")]
    said += [Claim("message", "a", "x", quantity="power"), Claim("discovery", "a", "x", unit="W")]
    for time, claim in enumerate(said):
        log.append(db, [Described(time, [claim]), *[Tick(time)] * 9])
    log.append(db, [Retrain(9, "ada")])
    while chunk := log.oldest(db, log.end(db)):
        log.trim(db, chunk[0])
    kept = [Described(time, [said[time]]) for time in (2, 3, 4)]
    assert list(log_search.decisions(db, log.end(db))) == [*kept, Retrain(9, "ada")]


def test_a_damaged_plain_chunk_stops_no_later_commit(db, caplog):
    log.append(db, [entry(1, "a"), entry(2, "a")])
    db.execute("UPDATE log SET events = CAST(replace(events, '[\"rows\",2', '[\"rows\",?') AS BLOB)")
    log.append(db, [entry(3, "a")] * 10)
    assert [each.time for each in found(db, ["a"])] == [1, *[3] * 10]
    assert "Skipping an event" in caplog.text


def test_a_bloom_filter_misses_none_and_takes_few_strangers():
    names = [f"campus/{number % 7}/{number}/climate" for number in range(6_000)]
    held = bloom.of(names[:1_000])
    assert all(bloom.may_hold(held, bloom.digest(name)) for name in names[:1_000])
    assert sum(bloom.may_hold(held, bloom.digest(name)) for name in names[1_000:]) < 60


def test_export_takes_names_and_patterns(db, tmp_path):
    entries = [event for event in fill(db, 0) if type(event) is Entry]
    for given, names in ((["a/1", "sal/å"], ["a/1", "sal/å"]), (["a/1*"], NAMES[:2]), (['*"q*', "r?ws"], NAMES[2:5:2])):
        printed = run("export", "--data-dir", tmp_path, *(f"--device={name}" for name in given)).stdout
        wanted = [each.device for each in entries if each.device in names]
        assert [json.loads(line)["device"] for line in printed.splitlines()] == wanted
