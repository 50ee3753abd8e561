"""What the store needs of the bank to name its series, and to teach them again from their history."""

from collections.abc import Sequence

from quadwatch.detect.numeric.bank import Bank


def spans(bank: Bank, indexes: Sequence[int]) -> list[tuple[int, float, float]]:
    """Each index with the times of its series' first and last reading."""
    first, last = (bank.series[field][indexes].tolist() for field in ("first", "time"))
    return list(zip(indexes, first, last, strict=True))
