"""A device's own time stamps."""

from datetime import datetime, tzinfo

from quadwatch.domain.times import DAY

TIME_KEYS = ("timestamp", "ts", "time", "Time", "tst", "last_seen")
OLDEST, NEWEST = 90 * DAY, DAY  # further from the receive time than this, the device's clock is wrong


def epoch(stamp: object, zone: tzinfo) -> float | None:
    if not isinstance(stamp, int | float | str):
        return None
    try:
        number = float(stamp)
    except OverflowError:
        return None
    except ValueError:
        try:
            moment = datetime.fromisoformat(str(stamp).strip().replace("Z+", "+").replace("Z-", "-"))
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        except (ValueError, OverflowError):
            return None
    return next((number / unit for unit in (1, 1e3, 1e6, 1e9) if 0 <= number / unit < 1e11), None)


def device_time(stamp: object, received: float, zone: tzinfo) -> float:
    time = epoch(stamp, zone)
    return time if time is not None and -OLDEST <= time - received <= NEWEST else received
