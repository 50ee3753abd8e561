"""Which routes take which conditions. Every route that fits applies, so their order does not matter."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from unicodedata import normalize

from quadwatch.domain.incidents import Condition
from quadwatch.domain.names import is_within
from quadwatch.domain.rows import RANK
from quadwatch.settings import Settings
from quadwatch.settings.clock_times import Recurring, span_of_day
from quadwatch.settings.routes import DEFAULT, Route

MOST_DAYS_OFF = 400  # in a row


class Match(NamedTuple):
    name: str
    route: Route
    conditions: list[Condition]


class Router:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.routes, self.tz = settings, settings.named_routes, settings.tzinfo
        self._opens, self._closes = span_of_day(settings.working_hours)
        self.keeps_hours = any(route.hours for route in settings.routes)

    def matches(self, conditions: Sequence[Condition], now: float) -> list[Match]:
        """The default receiver takes each page that no route does."""
        holding = [(name, route) for name, route in self.routes.items() if self.holds(route, now)]
        found = [Match(name, route, taken) for name, route in holding if (taken := fitting(route, conditions))]
        routed, least = {each.cause for match in found for each in match.conditions}, RANK[self.settings.notify_risk]
        left = [each for each in conditions if each.cause not in routed and RANK[each.risk] >= least]
        return found + ([Match(DEFAULT, Route(to=(DEFAULT,)), left)] if left and self.settings.notify else [])

    def holds(self, route: Route, now: float) -> bool:
        return route.hours is None or self.is_working_time(now) == (route.hours == "working")

    def is_working_time(self, now: float) -> bool:
        local, settings = datetime.fromtimestamp(now, self.tz), self.settings
        is_day_off = local.weekday() in settings.weekend or local.date() in settings.holidays
        return not is_day_off and self._opens <= local.time() < self._closes

    def next_shift(self, now: float) -> float:
        """When working hours next begin or end."""
        if self.is_working_time(now):
            return Recurring(self._closes).after(now, self.tz)
        for _ in range(MOST_DAYS_OFF):
            if self.is_working_time(now := Recurring(self._opens).after(now, self.tz)):
                break
        return now


def fitting(route: Route, conditions: Sequence[Condition]) -> list[Condition]:
    """Whatever the hour."""
    buildings, risks = {folded(name) for name in route.building}, route.risks
    return [
        each
        for each in conditions
        if each.risk in risks
        and (not route.kind or each.kind in route.kind)
        and (not route.category or (each.category or each.kind.category) in route.category)
        and (not buildings or folded(each.building or "") in buildings)
        and (not route.zone or any(_touches(each, zone) for zone in route.zone))
    ]


def folded(name: str) -> str:
    """The same for names that look the same: in any case, with any kind of space, however an accent was typed."""
    return " ".join(normalize("NFKC", name).casefold().split())


def _touches(condition: Condition, zone: str) -> bool:
    """A building's outage concerns the team of each room that it has taken down."""
    return any(is_within(name, zone) for name in (condition.zone, *condition.devices))
