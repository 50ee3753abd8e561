"""Operators' tokens, browser sessions and log-in links. The secrets are random, so a plain hash protects them."""

import secrets
import sqlite3
from hashlib import sha256
from pathlib import Path
from typing import Literal

from quadwatch.domain.accounts import Account
from quadwatch.domain.errors import QuadwatchError
from quadwatch.store.database import FILE_NAME, Database, transaction, upgrade

Kind = Literal["token", "session", "link"]
MAX_TOKENS = 1_000
MAX_PER_OPERATOR = 50  # sessions or links; the oldest give way


def open_beside_gateway(folder: Path) -> Database:
    """A connection for this table alone, which may be written while a gateway owns the folder."""
    upgrade(folder)
    return sqlite3.connect(folder / FILE_NAME, isolation_level=None, timeout=30)


def issue(db: Database, kind: Kind, account: Account, now: float, lifetime: float | None = None) -> str:
    """A new secret. A new token ends everything that the operator held before."""
    secret = f"qw_{secrets.token_urlsafe(32)}"
    with transaction(db):
        db.execute("DELETE FROM credentials WHERE expires_at <= ?", (now,))
        if kind == "token":
            revoke(db, account.name)
            if len(operators(db)) >= MAX_TOKENS:
                raise QuadwatchError(f"a gateway keeps {MAX_TOKENS} tokens; revoke one first")
        db.execute(
            "DELETE FROM credentials WHERE digest IN (SELECT digest FROM credentials "
            "WHERE kind = ? AND operator = ? ORDER BY created_at DESC LIMIT -1 OFFSET ?)",
            (kind, account.name, MAX_PER_OPERATOR - 1),
        )
        db.execute(
            "INSERT INTO credentials VALUES (?, ?, ?, ?, ?, ?)",
            (_digest(secret), kind, account.name, now, lifetime and now + lifetime, account.role),
        )
    return secret


def holder(db: Database, kind: Kind, secret: str, now: float) -> Account | None:
    query = "SELECT operator, role FROM credentials WHERE digest = ? AND kind = ? AND coalesce(expires_at > ?, 1)"
    found = db.execute(query, (_digest(secret), kind, now)).fetchone()
    return Account(*found) if found else None


def operators(db: Database) -> dict[Account, float]:
    """Who has a token, and since when."""
    query = "SELECT operator, role, created_at FROM credentials WHERE kind = 'token' ORDER BY operator"
    return {Account(name, role): since for name, role, since in db.execute(query)}


def revoke(db: Database, operator: str) -> bool:
    return db.execute("DELETE FROM credentials WHERE operator = ?", (operator,)).rowcount > 0


def discard(db: Database, secret: str) -> bool:
    return db.execute("DELETE FROM credentials WHERE digest = ?", (_digest(secret),)).rowcount > 0


def discard_links(db: Database, operator: str) -> None:
    db.execute("DELETE FROM credentials WHERE kind = 'link' AND operator = ?", (operator,))


def _digest(secret: str) -> bytes:
    return sha256(secret.encode()).digest()
