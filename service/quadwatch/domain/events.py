"""Everything that changes the pipeline's state. Each is logged, so re-running the log gives the same state.

These are stored as arrays: add fields only at the end, with a default.
"""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from quadwatch.domain.meanings import Claim
from quadwatch.domain.rows import Row

GATEWAY = "gateway"  # the author of what no operator did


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
    sent_as: str | None = None  # the name that the device has without the rule that renamed it
    limits_only: bool = False  # its like has tripped a bug, so only hard limits judge it


class Recalled(Logged, tag="recalled", gc=False):
    """A retained message that the gateway asked for again. It is no traffic, and only alarms are read from it."""

    entry: Entry


class Described(Logged, tag="claims"):
    """Messages or files have said what devices and series are."""

    claims: list[Claim]


class Rejected(Logged, tag="rejected", gc=False):
    """A message could not be read."""

    topic: str
    reason: str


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


class Neighbour(Logged, tag="neighbour"):
    """What another gateway's status topic says."""

    prefix: str
    status: str  # online, offline, or retired if the topic was cleared


class TrainingEnded(Logged, tag="trained"):
    """`model` is None when the old one stays."""

    job: str
    model: str | None
    reason: str


class Command(Logged):
    """An operator's wish. Each kind is a subclass, whose tag names it in the log and in the audit log."""

    author: str

    def audited(self) -> tuple[str, dict[str, Any]] | None:
        """The kind and the detail of its audit entry."""
        detail = {name: value for name, value in asdict(self).items() if name not in ("time", "author")}
        return str(self.__struct_config__.tag), detail


Event = Entry | Recalled | Described | Rejected | Tick | Start | Link | Loss | Neighbour | TrainingEnded | Command
