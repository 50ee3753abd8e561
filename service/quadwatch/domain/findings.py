"""What detectors report."""

from msgspec import Struct

from quadwatch.domain.rows import Risk, Value
from quadwatch.domain.times import HOUR

ONLINE = "online"  # the model's name when the online detectors judged alone


class Evidence(Struct, frozen=True):
    detector: str
    device: str | None
    attribute: str | None
    observed: Value | None
    low: float | None = None
    high: float | None = None
    note: str = ""


class Finding(Struct, frozen=True, kw_only=True):
    """One sign that something is wrong. Findings that share a cause become one incident."""

    cause: str  # the finding joins the open incident of this cause, or opens it
    kind: str
    risk: Risk
    score: float
    summary: str  # what was seen and what was expected, in plain words
    zone: str
    devices: tuple[str, ...]
    evidence: tuple[Evidence, ...]
    model: str = ONLINE
    since: float | None = None  # when it began, if that was before now
    quiet_time: float = HOUR  # with no further finding for this long, the incident resolves
    lasting: bool = False  # the incident stays open until a Recovery names the cause
    zone_cause: str | None = None  # failing that, it joins a recent incident with this cause
    wider_cause: str | None = None  # a cause that other zones may turn out to share
    shared: bool = False  # they do: join a recent incident with the same wider cause
    principal: str | None = None
    bound: bool = False  # the broker vouches for the principal
    features: tuple[float, ...] = ()  # where the risk model judged it


class Recovery(Struct, frozen=True):
    """A lasting finding no longer holds."""

    cause: str


class Persistence(Struct, frozen=True):
    """Too little to open an incident, but enough to keep an open one from resolving."""

    cause: str


Sign = Finding | Recovery | Persistence


class Publication(Struct, frozen=True):
    """A message to publish, on a topic below the gateway's prefix."""

    topic: str
    payload: bytes
    retain: bool = False
