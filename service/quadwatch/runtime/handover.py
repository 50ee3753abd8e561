"""Tells the pipeline that a live gateway takes over a folder which a replay or a restore has left."""

from functools import partial

from quadwatch.domain.commands import EndReplay, Restored
from quadwatch.domain.events import GATEWAY, Start
from quadwatch.runtime.committer import Committer
from quadwatch.store.database import REPLAYED, RESTORED, Database, fact, set_fact


def take_over(db: Database, committer: Committer, now: float) -> None:
    for name, command in ((REPLAYED, EndReplay), (RESTORED, Restored)):
        if fact(db, name) == "yes":
            committer.handle([Start(now), command(now, GATEWAY)], partial(set_fact, name=name, value="no"))
