"""Brings the broker in line with the table of blocks.

    requested -> disabling -> blocked -> enabling -> (removed)
        \\-> failed

A login is looked up first, so that the end of a block never enables one that someone else had disabled. Each state
is committed before the broker is told, and a step whose outcome is unknown is tried again, across restarts too.
"""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from fnmatch import fnmatchcase
from math import inf

from msgspec.structs import replace

from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.events import GATEWAY
from quadwatch.domain.times import iso
from quadwatch.metrics import Metrics
from quadwatch.operations.audit import audit
from quadwatch.operations.blocking import blocks, dynamic_security
from quadwatch.operations.blocking.blocks import Block
from quadwatch.operations.service import Service
from quadwatch.settings import Settings
from quadwatch.store.database import Database, transaction

log = logging.getLogger(__name__)

MAX_BLOCKS = 1_000
RETRY = 5.0
NOT_SET_UP = "blocking needs a broker login of its own: set QUADWATCH_BLOCK_USERNAME and QUADWATCH_BLOCK_PASSWORD"


class Blocker(Service):
    def __init__(self, db: Database, settings: Settings, metrics: Metrics) -> None:
        self._db, self._settings = db, settings
        self._worker = ThreadPoolExecutor(1, "blocker")
        self._step: tuple[Block, Future[None]] | None = None
        self._look_at = 0.0
        self._retry_at: dict[str, float] = {}
        self._in_force = metrics.gauge("blocks", "Logins that the gateway has disabled.")
        self._failures = metrics.counter("block_failures", "Failed commands to the broker's dynamic security.")

    def request(self, db: Database, block: Block) -> None:
        """Inside a transaction. Blocking a blocked login sets a new end."""
        settings, old = self._settings, blocks.get(db, block.login)
        if settings.block_username is None:
            raise QuadwatchError(NOT_SET_UP)
        if block.login in (settings.username, settings.block_username):
            raise UsageError(f"{block.login} is one of the gateway's own logins")
        patterns = (pattern.casefold().replace("[", "[[]") for pattern in settings.never_block)
        if any(fnmatchcase(block.login.casefold(), pattern) for pattern in patterns):
            raise UsageError(f"{block.login} is on the never_block list")
        if old is None and sum(other.state != "failed" for other in blocks.every(db)) >= MAX_BLOCKS:
            raise QuadwatchError(f"at most {MAX_BLOCKS} logins can be blocked at a time")
        is_ours = old is not None and old.state not in ("requested", "failed")
        self._put(db, replace(block, state="disabling" if is_ours else "requested"))
        detail = {"login": block.login, "until": iso(block.until), "reason": block.reason, "incident": block.incident}
        audit.append(db, block.since, "block_requested", block.author, detail)

    def lift(self, db: Database, login: str, author: str) -> None:
        """Inside a transaction."""
        block = blocks.get(db, login)
        if block is None or block.state == "failed":
            raise QuadwatchError(f"this gateway has not blocked {login}")
        audit.append(db, time.time(), "unblock_requested", author, {"login": login})
        self._put(db, replace(block, until=time.time(), problem=None))

    def reconfigure(self, settings: Settings) -> None:
        self._settings = settings

    def poll(self, now: float) -> None:
        db, now = self._db, time.time()  # people set an expiry by the machine's clock
        if self._step and self._step[1].done():
            with transaction(db):
                self._finish(db, self._step[0], self._step[1].exception(), now)
            self._step, self._look_at = None, 0.0
        if self._step is None and now >= self._look_at:
            self._start_next(db, now)

    def close(self) -> None:
        self._worker.shutdown(wait=False)

    def _put(self, db: Database, block: Block) -> None:
        blocks.put(db, block)
        self._retry_at.pop(block.login, None)
        self._look_at = 0.0

    def _start_next(self, db: Database, now: float) -> None:
        for block in blocks.every(db):
            if block.until <= now and block.state != "enabling":
                with transaction(db):
                    if block.state in ("requested", "failed"):
                        blocks.remove(db, block.login)
                        self._retry_at.pop(block.login, None)
                    else:
                        self._put(db, replace(block, state="enabling", problem=None))
        every = blocks.every(db)
        self._in_force.set(sum(block.state in ("blocked", "enabling") for block in every))
        due = {
            block: block.until if block.state in ("blocked", "failed") else self._retry_at.get(block.login, 0.0)
            for block in every
        }
        self._look_at = min(due.values(), default=inf)
        if self._look_at <= now:
            block = min(due, key=due.__getitem__)
            self._step = block, self._worker.submit(_tell_broker, self._settings, block)

    def _finish(self, db: Database, tried: Block, error: BaseException | None, now: float) -> None:
        block = blocks.get(db, tried.login)
        if block is None or block.state != tried.state:  # an operator changed their mind meanwhile
            return
        if error:
            self._failed(db, block, error, now)
        elif block.state == "requested":
            self._put(db, replace(block, state="disabling", problem=None))
        elif block.state == "disabling":
            self._put(db, replace(block, state="blocked", problem=None))
            audit.append(db, now, "blocked", GATEWAY, {"login": block.login, "until": iso(block.until)})
            log.warning(
                "Blocked %s until %s for %s: %s", block.login, iso(int(block.until)), block.author, block.reason
            )
        else:
            blocks.remove(db, block.login)
            self._retry_at.pop(block.login, None)
            audit.append(db, now, "unblocked", GATEWAY, {"login": block.login})
            log.info("Unblocked %s", block.login)

    def _failed(self, db: Database, block: Block, error: BaseException, now: float) -> None:
        self._failures.inc()
        if block.problem != str(error):
            log.error("Cannot %s %s: %s", "unblock" if block.state == "enabling" else "block", block.login, error)
        # An operator is waiting for the answer, and can ask again.
        if block.state == "requested" and (block.incident is None or isinstance(error, dynamic_security.Declined)):
            blocks.put(db, replace(block, state="failed", problem=str(error), until=min(block.until, now + 3600)))
            audit.append(db, now, "block_failed", GATEWAY, {"login": block.login, "problem": str(error)})
        else:
            blocks.put(db, replace(block, problem=str(error)))
            self._retry_at[block.login] = now + RETRY


def _tell_broker(settings: Settings, block: Block) -> None:
    if settings.block_username is None:
        raise QuadwatchError(NOT_SET_UP)
    if block.state == "disabling":
        dynamic_security.disable(settings, block.login)
    elif block.state == "enabling":
        dynamic_security.enable(settings, block.login)
    elif dynamic_security.is_disabled(settings, block.login):
        raise dynamic_security.Declined(f"someone else has already disabled {block.login} at the broker")
