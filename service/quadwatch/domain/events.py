"""Everything that changes the pipeline's state. Each is logged, so re-running the log gives the same state.

These are stored as arrays: add fields only at the end, with a default.
"""

from typing import Any

from msgspec import Struct

from quadwatch.domain.rows import Row


class Logged(Struct, array_like=True):
    time: float  # receive time


class Entry(Logged, tag="rows", gc=False):
    """The rows that one message gave for one device."""

    topic: str
    device: str
    zone: str
    family: str
    size: int  # of the payload, in bytes
    rows: list[Row]
    retain: bool = False
    bound: bool = False  # the principal comes from a topic level that the broker ties to a login
    record: int = 0


class Tick(Logged, tag="tick"):
    """Time passed with no message."""


class Start(Logged, tag="start"):
    """The gateway started, not yet connected. The time since the last event was not watched, so no tick falls in it."""


class Link(Logged, tag="link"):
    """The connection to the broker came up or went down."""

    up: bool


class Loss(Logged, tag="loss"):
    """Messages meant for the gateway are gone."""

    cause: str
    count: int | None = None


class Command(Logged, tag="command"):
    """An operator's wish. Every part of the pipeline sees it, and acts on the names that it knows."""

    name: str
    arguments: dict[str, Any] = {}
    author: str = "gateway"


class ModelChange(Logged, tag="model"):
    """A training job ended, or an operator rolled back. `model` is None when the old one stays."""

    job: str
    model: str | None
    reason: str
    author: str = "gateway"


Event = Entry | Tick | Start | Link | Loss | Command | ModelChange
