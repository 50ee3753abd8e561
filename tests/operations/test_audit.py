import json
import time
from contextlib import closing

import pytest

from quadwatch.domain.times import DAY
from quadwatch.operations.audit import audit, trimming
from quadwatch.store.database import open_for_writing, set_fact, transaction
from support.console import run


def add(db, count, author="ada"):
    with transaction(db):
        for number in range(count):
            audit.append(db, 1e9 + number, "verdict", author, {"note": f"nr {number} \x1b[31m é"})


@pytest.fixture
def db(tmp_path):
    with closing(open_for_writing(tmp_path)) as opened:
        add(opened, 5)
        yield opened


def verify(folder, *arguments, expect=0):
    return run("audit", "verify", "--data-dir", folder, *arguments, expect=expect).output


def test_a_whole_chain_passes_against_an_earlier_head(db, tmp_path):
    saved = run("audit", "head", "--data-dir", tmp_path).output.strip()
    add(db, 2)
    assert "Entries: 7" in verify(tmp_path, "--head", saved)
    assert "\x1b" not in run("audit", "list", "--data-dir", tmp_path).output


@pytest.mark.parametrize("column", ["time", "kind", "author", "detail", "hash"])
@pytest.mark.parametrize("number", [1, 3, 5])
def test_any_edit_is_found(db, tmp_path, column, number):
    db.execute(f"UPDATE audit SET {column} = {column} || ' ' WHERE number = ?", (number,))
    assert f"entry {number} was edited" in verify(tmp_path, expect=1)


@pytest.mark.parametrize("number", [1, 3, 5])
def test_a_removed_entry_stays_missing_when_more_are_added(db, tmp_path, number):
    db.execute("DELETE FROM audit WHERE number = ?", (number,))
    assert f"entry {number} was removed" in verify(tmp_path, expect=1)
    add(db, 2)
    assert f"entry {number} was removed" in verify(tmp_path, expect=1)


@pytest.mark.parametrize(("added", "said"), [(0, "entries 4 to 5 were removed from the end"), (4, "rewritten")])
def test_only_a_saved_head_shows_a_careful_cut_or_rewrite(db, tmp_path, added, said):
    saved, third = audit.head(db), audit.latest(db, 1, before=4)[0]
    db.execute("DELETE FROM audit WHERE number > 3")
    set_fact(db, audit.HEAD, json.dumps({"number": 3, "hash": third.hash}))
    add(db, added, "eve")
    verify(tmp_path)
    assert said in verify(tmp_path, "--head", f"{saved.number}:{saved.hash}", expect=1)


@pytest.mark.parametrize(
    "form",
    [
        lambda head: head,
        lambda head: f"\ufeff\r\nquadwatch/audit/head {head}\r\n\r\n",
        lambda head: json.dumps({"topic": "quadwatch/audit/head", "payload": head}),
        lambda head: json.dumps(json.loads(head), indent=2),
        lambda head: "Heads\n{number}:{hash}\n".format(**json.loads(head)).upper(),
    ],
)
def test_saved_heads_are_read_as_people_save_them(db, tmp_path, form):
    for digest, code in ((audit.head(db).hash, 0), ("a" * 64, 1)):
        (tmp_path / "heads").write_text(form(json.dumps({"number": 5, "hash": digest})), encoding="utf-8")
        verify(tmp_path, "--head", tmp_path / "heads", expect=code)


@pytest.mark.parametrize("text", ["", "5:abc", f"5:{'a' * 64}\n{'b' * 64}", f"5:{'a' * 64}\n6:{'b' * 50}"])
def test_a_head_that_cannot_be_read_is_not_skipped(db, tmp_path, text):
    (tmp_path / "heads").write_text(text)
    assert "expected heads" in verify(tmp_path, "--head", tmp_path / "heads", expect=2)


def add_incidents(db, count, when=1e9):
    with transaction(db):
        for number in range(count):
            audit.append(db, when, "incident", "gateway", {"id": number})


def trim(db, most_bytes=10_000):
    with transaction(db):
        while trimming.trim(db, most_bytes, time.time()):
            pass


@pytest.fixture
def cut(db, monkeypatch):
    """Five verdicts, 40 old entries about incidents and 20 of last week. It is cut up to entry 40."""
    monkeypatch.setattr(trimming, "ENTRIES_AT_ONCE", 10)
    add_incidents(db, 40)
    add_incidents(db, 20, time.time() - 7 * DAY)
    trim(db, 10**6)
    assert not audit.last_cut(db).number
    heads = {entry.number: f"{entry.number}:{entry.hash}" for entry in audit.latest(db, 100)}
    trim(db)
    return heads


def test_a_cut_keeps_what_operators_did_and_all_that_is_recent(db, cut, tmp_path):
    assert [entry.number for entry in audit.latest(db, 100, before=66)][::-1] == [*range(1, 6), *range(41, 66)]
    assert "Up to entry 40" in verify(tmp_path, "--head", cut[65], "--head", cut[20])
    assert "saved after that" in verify(tmp_path, "--head", cut[20], expect=1)


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM audit WHERE number = 3",
        "UPDATE audit SET author = 'bo' WHERE number = 3",
        "INSERT INTO audit SELECT 9, time, kind, author, detail, hash FROM audit WHERE number = 3",
        "DELETE FROM audit WHERE number = 41",
        "UPDATE audit SET detail = replace(detail, ':40,', ':41,') WHERE kind = 'audit_cut'",
        "DELETE FROM facts WHERE name = 'audit_last_cut'",
    ],
)
def test_a_change_is_found_after_a_cut(db, cut, tmp_path, change):
    db.execute(change)
    assert "has been changed" in verify(tmp_path, expect=1)


def test_a_cut_of_recent_entries_is_not_believed(db, cut, tmp_path):
    with transaction(db):
        trimming.trim(db, 1, time.time() + 100 * DAY)
    assert "more recent than the gateway ever cuts" in verify(tmp_path, "--head", cut[65], expect=1)


def test_a_cut_does_not_hide_an_edit(db, tmp_path, monkeypatch):
    monkeypatch.setattr(trimming, "ENTRIES_AT_ONCE", 10)
    add_incidents(db, 40)
    db.execute("UPDATE audit SET author = 'bo' WHERE number = 17")
    trim(db)
    assert "entry 17 was edited" in verify(tmp_path, expect=1)
