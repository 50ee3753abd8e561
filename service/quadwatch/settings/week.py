"""The days on which a site rests."""

from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer
from pydantic_settings import NoDecode

from quadwatch.domain.names import without_urls
from quadwatch.settings.broker import split_list

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _weekday(given: Any) -> int:
    name = str(given).strip().lower().rstrip(".")
    for number, day in enumerate(WEEKDAYS):
        if len(name) > 1 and day.startswith(name):
            return number
    raise ValueError(f"{without_urls(repr(given))} is not a day of the week, such as Saturday")


def _weekdays(given: Any) -> tuple[int, ...]:
    return given if isinstance(given, tuple) else tuple(sorted(set(map(_weekday, split_list(given)))))


_AS_NAMES = PlainSerializer(lambda days: [WEEKDAYS[day] for day in days])
Weekdays = Annotated[tuple[int, ...], NoDecode, BeforeValidator(_weekdays), _AS_NAMES]  # Monday is 0
