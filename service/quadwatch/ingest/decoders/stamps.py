"""A device's own time stamps."""

from datetime import datetime, tzinfo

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
        # mosquitto_sub 2.0.11 writes local time with both a Z and the true offset.
        moment = datetime.fromisoformat(text.upper().replace("Z+", "+").replace("Z-", "-").replace(" UTC", "Z"))
        if moment.tzinfo:
            return moment.timestamp()
        first, second = moment.replace(tzinfo=tz).timestamp(), moment.replace(tzinfo=tz, fold=1).timestamp()
    except (ValueError, OverflowError):
        return None
    return second if abs(second - near) < abs(first - near) and second > first else first


def device_time(stamp: object, received: float, tz: tzinfo) -> float | None:
    """None where the device's clock is wrong."""
    time = epoch(stamp, tz, received)
    return time if time is not None and -OLDEST <= time - received <= NEWEST else None
