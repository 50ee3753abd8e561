import sqlite3
from contextlib import closing

import pytest

from quadwatch.domain.errors import QuadwatchError
from quadwatch.store.database import FILE_NAME
from support.engines import feed, learn, opened_engine
from support.processes import quadwatch
from support.traffic import climate, write_recording

TRAFFIC = climate("campus/a/1/climate", 0.1)


def fingerprint(folder):
    return {path.name: (path.stat().st_size, path.stat().st_mtime_ns) for path in (folder, *folder.iterdir())}


@pytest.mark.parametrize("exists", [False, True])
def test_the_folder_is_private(tmp_path, exists):
    folder = tmp_path / "data"
    if exists:
        folder.mkdir(mode=0o755)
    with opened_engine(folder) as engine:
        feed(engine, TRAFFIC)
        engine.checkpoint()
        modes = [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())]
    assert len(modes) == 5 and not any(modes)


def test_a_folder_in_use_is_refused_untouched(tmp_path, broker):
    folder, recording = tmp_path / "data", write_recording(tmp_path / "past.jsonl", TRAFFIC)
    with opened_engine(folder):
        before = fingerprint(folder)
        for command in (["run", "--broker", broker.url, "--listen", "127.0.0.1:0"], ["replay", recording]):
            assert "in use by another Quadwatch" in quadwatch(*command, "--data-dir", folder, expect=1).stderr
        assert fingerprint(folder) == before
    learn(folder, TRAFFIC)  # free again


def test_a_folder_of_a_newer_version_is_refused_untouched(tmp_path):
    learn(tmp_path, TRAFFIC)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 999")
    before = fingerprint(tmp_path)
    with pytest.raises(QuadwatchError, match="newer Quadwatch"):
        opened_engine(tmp_path)
    assert fingerprint(tmp_path) == before


def test_a_damaged_database_is_left_alone_with_advice(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"not a database, " * 100)
    before = fingerprint(tmp_path)
    with pytest.raises(QuadwatchError, match=r"damaged.*quadwatch restore"):
        opened_engine(tmp_path)
    assert fingerprint(tmp_path) == before


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(QuadwatchError, match=r"cannot use .*Not a directory; name another folder with --data-dir"):
        opened_engine(tmp_path / "file" / "data")
