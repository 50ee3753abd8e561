import json
from contextlib import closing

import pytest

from quadwatch.operations.audit import audit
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
