import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadwatch.domain.commands import Retrain
from quadwatch.domain.events import Tick
from quadwatch.store import log
from quadwatch.store.database import open_for_writing


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "CHUNK_EVENTS", 10)
    with closing(open_for_writing(tmp_path)) as opened:
        yield opened


def ticks(start, stop):
    return [Tick(time) for time in range(start, stop)]


def read(db, **options):
    return [event for page in log.pages(db, **options) for event in page]


@settings(max_examples=25)
@given(st.lists(st.integers(0, 15), max_size=10), st.integers(0, 60), st.integers(0, 60), st.integers(0, 60))
def test_any_batches_read_back_from_any_position_and_time(sizes, after, since, until):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_for_writing(Path(folder))) as db,
        patch.object(log, "CHUNK_EVENTS", 10),
    ):
        for size in sizes:
            log.append(db, ticks(log.end(db), log.end(db) + size))
        assert read(db, after=after) == ticks(after, sum(sizes))
        assert read(db, since=since, until=until) == ticks(since, min(until + 1, sum(sizes)))


def test_a_reader_sees_each_event_once_while_chunks_are_merged(db):
    for start in (0, 3, 6):
        log.append(db, ticks(start, start + 3))
    pages = log.pages(db)
    first = next(pages)
    log.append(db, ticks(9, 20))
    assert first + [event for page in pages for event in page] == ticks(0, 9)


def test_trimming_keeps_commands_and_the_end(db):
    command = Retrain(5, "ada", 'a line\n["rows",')
    for batch in ([*ticks(0, 5), command, *ticks(6, 10)], ticks(10, 20), ticks(20, 30)):
        log.append(db, batch)
    while chunk := log.oldest(db, up_to=log.end(db)):
        log.trim(db, chunk[0])
    assert read(db) == [command, *ticks(20, 30)]
    assert log.end(db) == 30


def test_a_damaged_chunk_is_reported_and_the_rest_is_read(db, caplog):
    log.append(db, ticks(0, 10))
    log.append(db, ticks(10, 20))
    db.execute("UPDATE log SET events = substr(events, 1, 20) WHERE position = 10")
    assert read(db) == ticks(10, 20)
    assert "Skipping the activity log up to event 10" in caplog.text
