"""What the methods have in common."""

from typing import Any, Protocol, Self

from numpy.typing import NDArray

Array = NDArray[Any]

NORMAL, UNKNOWN, ANOMALOUS = -1, 0, 1  # what a semi-supervised method is told of a row


class Model(Protocol):
    """Learns from unlabelled rows. A score rises with oddness, and one above `threshold` is an anomaly."""

    threshold: float

    def fit(self, rows: Array) -> Self: ...

    def score(self, rows: Array) -> Array: ...
