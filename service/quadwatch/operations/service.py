"""Work that a live gateway does beside ingest."""

from collections.abc import Callable, Sequence

from quadwatch.domain.events import Event
from quadwatch.settings import Settings

Submit = Callable[[Sequence[Event]], None]  # on the ingest thread: process and commit, all or nothing


class Service:
    """Its methods run on the ingest thread, so they must not block. An error in one is logged and counted."""

    def poll(self, now: float) -> None:
        """Called between batches, about five times a second."""

    def reconfigure(self, settings: Settings) -> None:
        """The settings were reloaded. Those that need a restart have not changed."""

    def close(self) -> None:
        """Called once, before the database closes."""
