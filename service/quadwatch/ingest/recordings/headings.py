"""What a table's headings and title lines say of its times."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from quadwatch.domain.errors import QuadwatchError

_ABBREVIATIONS = {
    "EST EDT": "America/New_York",
    "CDT": "America/Chicago",
    "MST MDT": "America/Denver",
    "PST PDT": "America/Los_Angeles",
    "AKST AKDT": "America/Anchorage",
    "WET WEST": "Europe/Lisbon",
    "CET CEST": "Europe/Paris",
    "EET EEST": "Europe/Athens",
    "AEST AEDT": "Australia/Sydney",
    "NZST NZDT": "Pacific/Auckland",
    "JST": "Asia/Tokyo",
}
_ZONES = {name: zone for names, zone in _ABBREVIATIONS.items() for name in names.split()}
_AMBIGUOUS = ("CST", "IST", "BST", "AST")  # only the user's own zone tells which is meant
_USED_ALL_YEAR = ("WET", "CET", "EET")  # in headings, also for summer time
_NAMED = re.compile(rf"(?<![A-Za-z])(?:{'|'.join([*_ZONES, *_AMBIGUOUS])})(?![A-Za-z])")
_OFFSET = re.compile(r"(?<![a-z])(?:gmt|utc)(?![a-z])(?: ?([-+\u2212]) ?(1[0-4]|0?\d)(?::?([0-5]\d))?(?!\d))?", re.I)
_IANA = re.compile(r"\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US)(?:/[\w-]+)+")
_PATTERN = re.compile(r"(?<![a-z])([dtmyja])\1{0,3}[-/. ]([dtmj])\2{0,2}[-/. ]([dtyja])\3{0,3}(?![a-z])", re.I)


def zone_in(text: str, default: tzinfo, file: str) -> tzinfo | None:
    """The zone that a heading such as `Date Time, GMT-05:00` names."""
    if place := _IANA.search(text):
        try:
            return ZoneInfo(place[0])
        except (KeyError, ValueError, OSError):
            raise QuadwatchError(f"{file} has times in {place[0]}, which is no known time zone") from None
    if (offset := _OFFSET.search(text)) and offset[1]:
        return timezone((1 if offset[1] == "+" else -1) * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    if offset and re.match(r"[ _]?\d", text[offset.end() :]):
        raise QuadwatchError(f"{file}: write the time zone in the heading with its sign, as in GMT-05:00")
    if names := sorted(_NAMED.findall(text), key=_AMBIGUOUS.__contains__):
        zone, fixed = named_zone(names[0], default, file)
        return zone if names[1:] or names[0] in _USED_ALL_YEAR else fixed
    return UTC if offset else None


def named_zone(name: str, default: tzinfo, file: str) -> tuple[tzinfo, tzinfo]:
    """A zone that uses an abbreviation, and the fixed offset that it stands for there."""
    for zone in (default, *([ZoneInfo(_ZONES[name])] if name in _ZONES else [])):
        for month in (1, 7):
            if (local := datetime(2025, month, 1, tzinfo=zone)).tzname() == name:
                return zone, timezone(local.utcoffset() or timedelta())
    raise QuadwatchError(f"{file} has times in {name}; give a --timezone that uses that name")


def date_order_in(text: str) -> str | None:
    """From a pattern such as dd/mm/yyyy, TT.MM.JJJJ or jj/mm/aaaa.

    >>> date_order_in("Time(MM/DD/YYYY h:mm:ss A)"), date_order_in("yy-mm-dd"), date_order_in("yyyy-mm-dd")
    ('mdy', 'ymd', None)
    """
    if not (match := _PATTERN.search(text)):
        return None
    first, second, third = (letter.lower() for letter in match.groups())
    if first == "m":
        return "mdy"
    if second == "m" and (first in "ya" or third in "dt"):
        return None if match[0][3].lower() == first else "ymd"  # a whole year shows the order by itself
    return "dmy" if second == "m" else None
