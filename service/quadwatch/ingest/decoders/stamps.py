"""A device's own time stamps."""

from datetime import datetime, tzinfo
from functools import lru_cache

from quadwatch.domain.times import DAY

TIME_KEYS = ("timestamp", "ts", "time", "Time", "tst", "last_seen")
OLDEST, NEWEST = 90 * DAY, DAY  # further from the receive time than this, the device's clock is wrong


def epoch(stamp: object, tz: tzinfo, near: float = 0.0) -> float | None:
    """Seconds, from a number in s, ms, µs or ns, or from ISO text. `near` settles the hour that autumn repeats."""
    if isinstance(stamp, str):
        stamp = stamp.strip()
        if stamp[4:5] == "-":
            return _from_iso(stamp, tz, near)
        try:
            stamp = float(stamp)
        except ValueError:
            return _from_iso(str(stamp), tz, near)
    if (type(stamp) is int or type(stamp) is float) and 0 <= stamp < 1e20:
        return stamp / (1 if stamp < 1e11 else 1_000 if stamp < 1e14 else 1_000_000 if stamp < 1e17 else 1_000_000_000)
    return None


def _from_iso(text: str, tz: tzinfo, near: float) -> float | None:
    try:
        moment = _moment(text)
        if moment.tzinfo:
            return moment.timestamp()
        first, second = _local_minute(moment.year, moment.month, moment.day, moment.hour, moment.minute, tz)
    except (ValueError, OverflowError):
        return None
    past = moment.second + moment.microsecond / 1e6
    return past + (second if second > first and abs(second + past - near) < abs(first + past - near) else first)


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:  # mosquitto_sub 2.0.11 writes local time with both a Z and the true offset
        return datetime.fromisoformat(text.upper().replace("Z+", "+").replace("Z-", "-").replace(" UTC", "Z"))


@lru_cache(256)
def _local_minute(year: int, month: int, day: int, hour: int, minute: int, tz: tzinfo) -> tuple[float, float]:
    """When it began, the first time and the second."""
    moment = datetime(year, month, day, hour, minute, tzinfo=tz)
    return moment.timestamp(), moment.replace(fold=1).timestamp()


def device_time(stamp: object, received: float, tz: tzinfo) -> float | None:
    """None where the device's clock is wrong."""
    time = epoch(stamp, tz, received)
    return time if time is not None and -OLDEST <= time - received <= NEWEST else None
