"""Who hears of which incidents, and when."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from quadwatch.domain.kinds import Category, Kind
from quadwatch.settings.clock_times import recurring
from quadwatch.settings.durations import Duration
from quadwatch.settings.section import Section

DEFAULT = "default"  # the receiver that `notify` gives, and the route that leads to it
SHORTEST_WAIT = 1.0  # seconds


def _listed(value: Any) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    return [str(item).strip() if isinstance(item, str | int) else item for item in items]


def _words(value: Any) -> Any:
    return [str(item).lower() for item in _listed(value)]


def _no_url(name: str) -> str:
    """A name is shown and logged."""
    if "://" in name:
        raise ValueError("expected a name, and not a URL; give the URL a name in [receivers]")
    return name


def known_kind(word: str) -> str:
    word, kinds = word.strip().lower().replace(" ", "_"), [kind.value for kind in Kind]
    if word not in kinds:
        raise ValueError(f"there is no such kind; the nearest is {get_close_matches(word, kinds, 1, 0)[0]}")
    return word


def as_zone(text: str) -> str:
    """People type a zone as they would a topic filter."""
    return text.strip().removesuffix("/#").rstrip("/")


def parsed_by(parse: Callable[[str], object]) -> BeforeValidator:
    """The setting stays the text that was written."""

    def checked(value: Any) -> str:
        parse(str(value))
        return str(value).strip()

    return BeforeValidator(checked)


Name = Annotated[str, Field(min_length=1), AfterValidator(_no_url)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]
Wait = Annotated[Duration, Field(ge=SHORTEST_WAIT)]
When = Annotated[str, parsed_by(recurring)]


class Route(Section):
    """All that it names must fit. It pages at once, unless it has `digest` or `weekly_report`."""

    name: Name | None = None
    to: Annotated[Names, Field(min_length=1)]
    building: Names = ()
    zone: Annotated[
        tuple[Annotated[str, AfterValidator(_no_url), AfterValidator(as_zone)], ...], BeforeValidator(_listed)
    ] = ()
    category: Annotated[tuple[Category, ...], BeforeValidator(_words)] = ()
    kind: Annotated[tuple[Annotated[str, AfterValidator(known_kind)], ...], BeforeValidator(_listed)] = ()
    risk: Annotated[tuple[Literal["medium", "high"], ...], BeforeValidator(_words)] = ()
    hours: Annotated[Literal["working", "outside"], BeforeValidator(lambda text: str(text).strip().lower())] | None = (
        None
    )
    remind_every: Wait | None = None
    escalate_to: Names = ()
    escalate_after: Wait | None = None
    digest: When | None = None
    weekly_report: When | None = None

    @property
    def pages(self) -> bool:
        return not (self.digest or self.weekly_report)

    @property
    def risks(self) -> tuple[str, ...]:
        return ("medium",) if self.digest else (self.risk or ("high",)) if self.pages else ()

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if bool(self.escalate_to) != bool(self.escalate_after):
            raise ValueError("give both escalate_to and escalate_after, or neither")
        if not self.pages and (self.hours or self.remind_every or self.escalate_to or "high" in self.risk):
            raise ValueError("a digest or a report cannot page, remind, escalate or keep hours; add a second route")
        if self.weekly_report and len(recurring(self.weekly_report).days) != 1:
            raise ValueError('weekly_report needs one day and a time, such as "mon 07:30"')
        if not (self.pages or self.digest) and (self.zone or self.category or self.kind or self.risk):
            raise ValueError(
                "the weekly report covers the site or whole buildings, so its route can match nothing else"
            )
        return self
