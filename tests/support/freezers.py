"""Freezers in several buildings, whose doors and failures break a hard limit at known times."""

from quadwatch.domain.times import DAY, HOUR, MINUTE
from support.traffic import MONDAY, merged, message, times

LIMIT = {"attribute": "x", "max": 50}
LIMIT_FILE = '[[hard_limits]]\nattribute = "x"\nmax = 50\n'
DOORS = [(MONDAY + hour * HOUR, 10 * MINUTE) for hour in (3, 10, 15, 20)]  # the start and the length of a breach
FAILURE = (MONDAY + DAY + 2 * HOUR, 5 * HOUR)


def freezer(building, breaches=(), days=1.4, name="probe"):
    def value(time):
        return 90 if any(start <= time < start + length for start, length in breaches) else 10 + time // 600 % 3

    return [message(time, f"campus/{building}/1/{name}", {"x": value(time)}) for time in times(days)]


def campus():
    """Five pages in Alder, two of them at night; one in Birch, at night; none in Cedar."""
    return merged(freezer("alder", [*DOORS, FAILURE]), freezer("birch", [(MONDAY + 23 * HOUR, HOUR)]), freezer("cedar"))
