"""What detectors report."""

from typing import Literal

from msgspec import Struct

from quadwatch.domain.kinds import DANGERS, Category, Ending, Kind
from quadwatch.domain.rows import Risk, Value
from quadwatch.domain.times import HOUR

ONLINE = "online"  # the model's name when the online detectors judged alone

Use = Literal["heating", "cooling", "electricity", "water"]  # what has a price


class Cause(Struct, frozen=True, array_like=True):
    """What tells one condition from another: one kind of trouble, on one series or device."""

    kind: Kind
    subject: str  # mostly a device
    detail: str = ""  # mostly an attribute
    variant: str = ""  # which alarm or rule, where one series can have several troubles of one kind

    @property
    def key(self) -> tuple[str, ...]:
        """For ids and for what is looked up as text."""
        return self.kind.value, self.subject, self.detail, *[self.variant] * bool(self.variant)

    @property
    def series(self) -> tuple[str, str]:
        return self.subject, self.detail

    @property
    def is_danger(self) -> bool:
        return self.kind is Kind.ALARM and self.variant.partition(" ")[0] in DANGERS


class Evidence(Struct, frozen=True):
    detector: str
    device: str | None
    attribute: str | None
    observed: Value | None  # the reading that the summary quotes
    low: float | None = None
    high: float | None = None
    note: str = ""
    quantity: str | None = None
    unit: str | None = None
    first: Value | None = None  # the incident tracker fills in these three
    worst: Value | None = None
    latest: Value | None = None
    per_hour: bool = False  # its numbers are a counter's increase


class Waste(Struct, frozen=True):
    per_day: float
    unit: str  # kWh or L
    uses: tuple[tuple[Use, float], ...] = ()  # what `per_day` is made of, if that is known
    assumed: str = ""

    def by_use(self) -> tuple[tuple[Use | None, float], ...]:
        return self.uses or (("water" if self.unit == "L" else None, self.per_day),)


class Suspect(Struct, frozen=True):
    device: str
    part: str


class Description(Struct, frozen=True, kw_only=True):
    """What is wrong, as it stands now."""

    cause: Cause
    kind: Kind
    risk: Risk
    score: float
    summary: str  # what was seen and what was expected, in plain words
    zone: str
    devices: tuple[str, ...]
    evidence: tuple[Evidence, ...]
    model: str = ONLINE
    category: Category | None = None  # where it is not the kind's own
    severity: float = 0.0  # how bad it is, on a scale where 2 more is clearly worse
    lasting: bool = False  # it holds until a Recovery names its cause; otherwise it was over at once
    standing: bool = False  # it stays until someone mends it
    hold: float = HOUR  # once it has ended, its incident stays open this long in case it comes back
    waste: Waste | None = None
    principal: str | None = None
    bound: bool = False  # the broker vouches for the principal
    features: tuple[float, ...] = ()  # where the risk model judged it
    own_title: str = ""  # where its kind's says too little
    equipment: str | None = None  # the id of the piece that its series belongs to
    suspects: tuple[Suspect, ...] = ()  # the likeliest first
    spreads: bool = False  # what its equipment serves will suffer too


class Finding(Description, frozen=True, kw_only=True):
    """One sign that something is wrong. It begins the condition of its cause, or brings that up to date."""

    since: float | None = None  # when it began, if that was before now
    groups: tuple[str, ...] = ()  # a new condition joins an incident in which one of these began lately
    offers: tuple[str, ...] = ()  # groups that others may join it by, though it joins no one by them
    upstream: tuple[str, ...] = ()  # the equipment that serves its own, the nearest first


class Recovery(Struct, frozen=True):
    """A lasting finding no longer holds."""

    cause: Cause
    reading: Value | None = None
    ending: Ending = Ending.RECOVERED


class Persistence(Struct, frozen=True):
    """Too little to begin a condition, but enough to keep one from ending."""

    cause: Cause
    step: str = ""  # that has quieted it, if any
    detail: str = ""
    keeps_open: bool = True
    kind: Kind | None = None  # where it says more than the cause's


Sign = Finding | Recovery | Persistence


class Reason(Struct, frozen=True):
    """Why a finding opened nothing."""

    time: float
    device: str
    attribute: str
    kind: Kind
    step: str
    detail: str


class Publication(Struct, frozen=True):
    """A message to publish, on a topic below the gateway's prefix."""

    topic: str
    payload: bytes
    retain: bool = False


class AskRetained(Struct, frozen=True):
    """Have the broker say what it now retains on a device's topic."""

    topic: str
