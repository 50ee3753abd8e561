import time
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, HTTPException
from msgspec.structs import asdict
from pydantic import BaseModel, Field, StringConstraints

from quadwatch.console.access import Blocks, Commands, Db, Operator
from quadwatch.domain.times import DAY, HOUR, iso
from quadwatch.operations.blocking import blocks
from quadwatch.operations.blocking.blocks import Block, State
from quadwatch.store.database import Database

router = APIRouter(tags=["blocks"])
WAIT = 30.0


class Blocking(BaseModel):
    login: Annotated[str, StringConstraints(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f]+$")]
    seconds: float = Field(HOUR, ge=1, le=366 * DAY)
    reason: str = Field("", max_length=500)


class ShownBlock(BaseModel):
    login: str
    state: State
    author: str
    reason: str
    incident: str | None
    since: str
    until: str
    problem: str | None


@router.get("/blocks")
def list_blocks(db: Db) -> list[ShownBlock]:
    return [_shown(block) for block in blocks.every(db)]


@router.post("/blocks")
def block(control: Commands, blocker: Blocks, db: Db, operator: Operator, wish: Blocking) -> ShownBlock:
    """Disable a login at the broker for a time. It answers once the broker has done so."""
    now = time.time()
    wanted = Block(wish.login, operator, wish.reason, now, now + wish.seconds)
    control.write(lambda own_db: blocker.request(own_db, wanted))
    found = _outcome(db, wish.login, lambda block: block.state in ("blocked", "enabling"))
    if found is None:
        raise HTTPException(409, f"the block of {wish.login} has already ended")
    return _shown(found)


@router.delete("/blocks", status_code=204)
def unblock(control: Commands, blocker: Blocks, db: Db, operator: Operator, login: str) -> None:
    """It answers once the broker has enabled the login."""
    control.write(lambda own_db: blocker.lift(own_db, login, operator))
    _outcome(db, login, lambda _: False)


def _outcome(db: Database, login: str, is_done: Callable[[Block], bool]) -> Block | None:
    deadline = time.monotonic() + WAIT
    while (found := blocks.get(db, login)) and not is_done(found):
        if found.problem or time.monotonic() > deadline:
            later = "" if found.state == "failed" else "; the gateway keeps trying"
            raise HTTPException(409, f"{found.problem or 'the broker is slow to answer'}{later}")
        time.sleep(0.05)
    return found


def _shown(block: Block) -> ShownBlock:
    return ShownBlock.model_validate(asdict(block) | {"since": iso(int(block.since)), "until": iso(int(block.until))})
