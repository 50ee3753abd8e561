"""Says what a numeric series did, and what was expected of it."""

from math import floor, log10
from typing import Any

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.feature import column
from quadwatch.detect.numeric.records import MATURE
from quadwatch.domain.arrays import Array
from quadwatch.domain.findings import Evidence
from quadwatch.domain.times import DAY, HOUR, duration


def explain(kind: str, device: str, attribute: str, outcome: Any, features: Array, when: str) -> tuple[str, Evidence]:
    observed, low, high = _rounded(*(float(outcome[field]) for field in ("observed", "low", "high")))
    seen = f"{attribute} rises by {observed:.12g} an hour" if outcome["is_rate"] else f"{attribute} {observed:.12g}"
    band = f"{low:.12g} to {high:.12g}" if low != high else f"{low:.12g}"
    if kind == "stuck":
        flat = float(features[column(feature.FLAT, feature.SIZE)]) * DAY
        longest = max(flat / (1 + max(float(features[column(feature.FLAT, feature.RECORD)]), 0)), HOUR)
        detector, text = (
            "stuck",
            f"{seen}, unchanged for at least {duration(flat)}, expected a change within {duration(longest)}",
        )
    elif kind == "noise":
        times = 1 + max(
            float(features[column(feature.ZIGZAG, feature.USUAL)]),
            float(features[column(feature.VOLATILITY, feature.USUAL)]),
            0,
        )
        detector, text = "noise", f"{seen}, jumping about {times:.1f} times as much as usual, expected a steady {band}"
    elif low <= observed <= high:
        detector, text = "trend", f"{seen}, within the expected {band} but after an unusual change for {when}"
    elif outcome["stage"] == MATURE:
        detector, text = "seasonal", f"{seen}, expected {band} on {when}"
    else:
        detector, text = "range", f"{seen}, expected {band}"
    return text, Evidence(detector, device, attribute, observed, low, high)


def _rounded(observed: float, low: float, high: float) -> tuple[float, float, float]:
    """Enough digits to tell the band's ends apart."""
    spread = abs(high - low) or abs(observed - high) or abs(observed) or 1.0
    digits = max(0, 1 - floor(log10(spread)))
    return round(observed, digits + 2) + 0.0, round(low, digits) + 0.0, round(high, digits) + 0.0  # never -0
