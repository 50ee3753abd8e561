"""Work that a live gateway does beside ingest."""

from typing import TYPE_CHECKING

from quadwatch.pipeline.pipeline import Output
from quadwatch.store.database import Database

if TYPE_CHECKING:
    from quadwatch.runtime.gateway import Gateway


class Service:
    """Its methods run on the ingest thread, so they must not block. An error in one is logged and counted."""

    def __init__(self, gateway: "Gateway") -> None:
        self.gateway = gateway

    def record(self, db: Database, output: Output) -> None:
        """Store something in the transaction that commits a batch. It is called again if that fails."""

    def poll(self, now: float) -> None:
        """Called between batches, about five times a second."""

    def close(self) -> None:
        """Called once, before the database closes."""
