"""What a report says. These are also the fields of its JSON."""

from datetime import date, datetime
from typing import Any, Literal

from msgspec import Struct, field

from quadwatch.domain.costs import Cost
from quadwatch.domain.findings import Waste
from quadwatch.domain.rows import Risk

TimeOfDay = Literal["day", "day_off", "night"]


class Counts(Struct):
    pages: int = 0  # incidents of high risk
    night_pages: int = 0
    day_off_pages: int = 0  # by day, at a weekend or on a holiday
    tasks: int = 0  # incidents of medium risk


class Listed(Struct, gc=False):
    """One incident."""

    id: str
    risk: Risk
    kind: str
    category: str
    building: str | None
    title: str
    place: str
    summary: str  # of its worst condition
    other_conditions: int
    devices: tuple[str, ...]
    starts_at: datetime
    announced_at: datetime  # at this risk
    ends_at: datetime | None  # None: it was still open when the period ended
    seconds: float  # that it lasted, or had lasted by then
    blind_seconds: float  # of those, in gaps in the data
    time_of_day: TimeOfDay
    resolution: str | None
    acknowledged_after: float | None  # seconds
    is_true: bool | None  # an operator's verdict


class Standing(Struct, gc=False):
    """A problem that stays until someone mends it."""

    incident: str
    is_on_work_list: bool  # its incident is, or was; one that is headed by something acute is not
    risk: Risk
    kind: str
    category: str
    building: str | None
    summary: str
    since: datetime
    ends_at: datetime | None
    age_days: float
    waste: Waste | None
    wasted: float | None  # within the period, in the waste's unit
    cost: Cost | None  # of a day
    is_mended: bool  # it was seen to work again, and did not just end
    saved: Cost | None  # from then until the period ended, or the trouble came back


class Noisy(Struct):
    device: str
    attribute: str | None
    title: str
    times: int  # that its trouble came
    pages: int
    tasks: int
    advice: str
    setting: str | None  # TOML


class Unwatched(Struct):
    reason: str  # a fixed word
    count: int = 0
    examples: list[str] = []


class Response(Struct):
    """To the period's pages."""

    acknowledged: int
    unacknowledged: int
    median_seconds: float | None
    longest_seconds: float | None


class Comparison(Struct):
    """What other settings would change. The rest of the report is made with those."""

    names: tuple[str, str]
    before: Counts
    after: Counts
    appear: list[Listed]
    disappear: list[Listed]
    raised: list[Listed]  # from a task to a page
    lowered: list[Listed]
    unchanged: int


class Report(Struct, kw_only=True):
    schema: int = 1
    is_backtest: bool
    since: datetime
    until: datetime
    timezone: str
    building: str | None  # if it is about one alone
    data_from: datetime | None
    data_until: datetime | None
    blind_seconds: float  # of the period, in gaps in the data
    devices: int
    series: int
    totals: Counts
    by_day: dict[date, Counts]
    by_building: dict[str, Counts]  # "" is for incidents with no building, or several
    by_category: dict[str, Counts]
    worst: list[Listed]
    standing: list[Standing]
    wasted: dict[str, float]  # by unit
    cost: Cost | None  # of that
    saved: Cost | None  # by what was mended in the period
    noisiest: list[Noisy]
    response: Response | None
    unwatched: list[Unwatched]
    incidents: list[Listed]  # all that were announced in the period
    comparison: Comparison | None = None
    charts: dict[str, Any] = field(default_factory=dict)  # a Chart by its incident's id; not in the JSON

    def to_mend(self) -> list[list[Standing]]:
        """The work list at the end of the period: an entry for each incident, with its conditions."""
        found: dict[str, list[Standing]] = {}
        for each in self.standing:
            if each.ends_at is None and each.is_on_work_list:
                found.setdefault(each.incident, []).append(each)
        return list(found.values())
