"""The fast path for the commonest payload: one flat JSON object of numbers.

It gives exactly the rows that the `json` family would, or None to leave the message to the families.
"""

from collections.abc import Callable
from datetime import tzinfo
from typing import Annotated

import msgspec

from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.limits import LARGEST_INT, SMALLEST_INT
from quadwatch.ingest.decoders.payload import ENVELOPE
from quadwatch.ingest.decoders.points import VALUE_KEYS
from quadwatch.ingest.decoders.stamps import TIME_KEYS, device_time

LARGEST_PAYLOAD = 8_192  # too small to pass any limit on fields
MAX_NAMES = 16_384
SPECIAL_KEYS = ENVELOPE | {*VALUE_KEYS, "principal", "_type"}  # these keys change how the others are read
_IN_RANGE = msgspec.Meta(ge=SMALLEST_INT, le=min(LARGEST_INT, 2**63 - 1))  # the most that msgspec can check
Number = Annotated[int, _IN_RANGE] | Annotated[float, _IN_RANGE]
_Leaf = bool | Number | str | None
_parse = msgspec.json.Decoder(dict[str, _Leaf]).decode


class FlatJson:
    def __init__(self, tz: tzinfo, is_ordinary: Callable[[str], bool]) -> None:
        self._tz, self._is_ordinary = tz, is_ordinary
        self._ordinary: set[str] = set()

    def rows(self, data: bytes, received: float, kind: str) -> list[Row] | None:
        if data[:1] != b"{" or len(data) > LARGEST_PAYLOAD:
            return None
        try:
            body = _parse(data)
        except ValueError:
            return None
        time = received
        if not self._ordinary.issuperset(body):
            for key in TIME_KEYS:
                if key in body:
                    time = device_time(body.pop(key), received, self._tz) or received
                    break
            if not self._ordinary.issuperset(body) and not self._learn(list(body)):
                return None
        rows = []
        for name, value in body.items():
            if value is None or type(value) is str:
                return None
            rows.append(Row(time, name, value, kind))
        return rows

    def _learn(self, names: list[str]) -> bool:
        if not SPECIAL_KEYS.isdisjoint(names) or not all(map(self._is_ordinary, names)):
            return False
        if len(self._ordinary) > MAX_NAMES:
            self._ordinary.clear()
        self._ordinary.update(names)
        return True
