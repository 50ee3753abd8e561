"""The times that `--since` and `--until` take."""

import re
import time
from datetime import tzinfo

from quadwatch.domain.errors import UsageError
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.ingest.decoders.stamps import epoch

_UNITS = {"m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}


def moment(flag: str, text: str | None, tz: tzinfo, default: float) -> float:
    if text is None:
        return default
    if age := re.fullmatch(r"(\d{1,6}) ?([mhdw])", text.strip().lower()):
        return max(time.time() - int(age[1]) * _UNITS[age[2]], 0.0)
    found = epoch(text, tz)
    if found is None or (text.strip().isdigit() and len(text.strip()) < 9):
        raise UsageError(f"{flag}: {text!r} is not a time such as 2026-03-02, '2026-03-02 14:00' or 7d")
    return max(found, 0.0)
