"""What the store needs of the bank to name its series, and to teach them again from their history."""

from collections.abc import Iterable, Sequence

import numpy as np

from quadwatch.detect.numeric.bank import Bank
from quadwatch.detect.numeric.kernel import measure
from quadwatch.detect.numeric.records import LEARNING, READING
from quadwatch.detect.numeric.state import SERIES
from quadwatch.domain.arrays import Array
from quadwatch.domain.devices import Device
from quadwatch.domain.rows import Row

# The fields that a series' own readings do not teach: what it is, its groups, and its share of their sums.
_GIVEN = (
    "role",
    "never_counts",
    "zone",
    "peer_group",
    "site_group",
    "peers_at",
    "own_weight",
    "own_shift",
    "own_unrest",
)


def standing(bank: Bank, indexes: Sequence[int]) -> list[tuple[int, float, float, bool]]:
    """Each index with the times of its series' first and last reading, and whether it is still learning."""
    first, last, stage = (bank.series[field][indexes] for field in ("first", "time", "stage"))
    return list(zip(indexes, first.tolist(), last.tolist(), (stage == LEARNING).tolist(), strict=True))


def reserve(bank: Bank, devices: Iterable[Device]) -> None:
    """Give the series of an empty bank the indexes that their devices name, which are those of their history."""
    taken: set[int] = set()
    for device in devices:
        for message, indexes in (("data", device.series), ("command", device.commanded)):
            for attribute, index in indexes.items():
                if index in taken:  # the names were being written when the gateway stopped
                    indexes[attribute] = -1
                elif index >= 0:
                    bank.state.free = [index]
                    taken.add(bank.add(device, Row(0.0, attribute, 0, message)))
    bank.state.free = [index for index in range(bank.state.count) if index not in taken]


class ShadowState:
    """Blank records for some series. They learn apart from the bank, which goes on meanwhile."""

    def __init__(self, bank: Bank, firsts: dict[int, float]) -> None:
        """`firsts` has the time of each one's first reading. Earlier history is of a series that had its index."""
        self._bank, self._indexes = bank, np.array(sorted(firsts), np.int64)
        self._firsts = np.array([firsts[index] for index in sorted(firsts)])
        self._records = np.zeros(len(firsts), SERIES)
        self._copy_given()

    def teach(self, history: Array) -> None:
        """In their order of arrival. Readings of other series are passed over."""
        history = history[(history["series"] >= self._indexes[0]) & (history["series"] <= self._indexes[-1])]
        places = self._indexes.searchsorted(history["series"]).clip(max=len(self._indexes) - 1)
        is_own = (self._indexes[places] == history["series"]) & (history["time"] >= self._firsts[places])
        readings = np.zeros(np.count_nonzero(is_own), READING)
        for name in ("time", "slot", "value"):
            readings[name] = history[name][is_own]
        readings["series"] = places[is_own]
        measure(self._records, readings)

    def take_over(self, indexes: Sequence[int]) -> None:
        """Replace the bank's records of those that still exist."""
        self._copy_given()
        self._records["first"] = self._firsts
        chosen = np.isin(self._indexes, indexes)
        self._bank.series[self._indexes[chosen]] = self._records[chosen]

    def _copy_given(self) -> None:
        for name in _GIVEN:
            self._records[name] = self._bank.series[name][self._indexes]
