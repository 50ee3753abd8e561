"""Logins that are blocked, or about to be. A row is written before the broker is told, so none is forgotten."""

from typing import Literal

from msgspec import Struct, json

from quadwatch.store.database import Database

State = Literal["requested", "disabling", "blocked", "enabling", "failed"]


class Block(Struct, frozen=True):
    login: str
    author: str
    reason: str
    since: float
    until: float
    incident: str | None = None  # that an automatic block answers
    state: State = "requested"
    problem: str | None = None


_decode = json.Decoder(Block).decode


def put(db: Database, block: Block) -> None:
    db.execute("INSERT OR REPLACE INTO blocks VALUES (?, ?)", (block.login, json.encode(block)))


def remove(db: Database, login: str) -> None:
    db.execute("DELETE FROM blocks WHERE login = ?", (login,))


def get(db: Database, login: str) -> Block | None:
    found = db.execute("SELECT body FROM blocks WHERE login = ?", (login,)).fetchone()
    return _decode(found[0]) if found else None


def every(db: Database) -> list[Block]:
    return [_decode(body) for (body,) in db.execute("SELECT body FROM blocks ORDER BY login")]
