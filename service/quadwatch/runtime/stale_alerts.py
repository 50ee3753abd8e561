"""Withdraws the retained alerts that were raised after a backup was made. The restored gateway would never end them."""

import logging
from typing import Annotated, Any

from msgspec import DecodeError, Meta, Struct, json

from quadwatch.domain.findings import Publication
from quadwatch.domain.rows import Message, Risk
from quadwatch.domain.times import iso
from quadwatch.store import incidents, outbox
from quadwatch.store.database import Database

log = logging.getLogger(__name__)

ACTIVE = "active/"
RESOLUTION = "the gateway was restored from a backup that is older than this incident"
_Word = Annotated[str, Meta(pattern=r"\A\w{1,64}\Z")]  # it goes into a topic


class _Alert(Struct):
    id: _Word
    revision: Annotated[int, Meta(ge=0, lt=2**53)]
    risk: Risk
    kind: _Word


def withdraw_if_stale(db: Database, retained: Message) -> None:
    """Inside a transaction. A fault that lasts opens a new incident."""
    try:
        alert, whole = json.decode(retained.payload, type=_Alert), json.decode(retained.payload, type=dict[str, Any])
    except (DecodeError, UnicodeError, RecursionError):
        return
    if not retained.topic.endswith(f"/{ACTIVE}{alert.id}") or incidents.get(db, alert.id):
        return
    now, revision = iso(retained.received), alert.revision + 1
    whole |= {"status": "resolved", "revision": revision, "updated_at": now, "ends_at": now, "resolution": RESOLUTION}
    log.info("Withdrawing the alert %s: %s", alert.id, RESOLUTION)
    key = f"{alert.id} {revision}"
    outbox.publish(db, Publication(f"alerts/{alert.risk}/{alert.kind}", json.encode(whole)), key)
    outbox.publish(db, Publication(f"{ACTIVE}{alert.id}", b"", retain=True), key)
