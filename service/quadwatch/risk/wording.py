"""Says what a numeric series did, what was expected of it, and what to check first."""

from math import floor, log10
from typing import Any

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.feature import column
from quadwatch.detect.numeric.records import MATURE
from quadwatch.domain.arrays import Array
from quadwatch.domain.findings import Evidence
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Meaning, Series
from quadwatch.domain.times import DAY, HOUR, duration
from quadwatch.risk.deviations import broken_band

ADVICE = {
    Kind.SPIKE: "If nothing happened there, check the sensor's wiring",
    Kind.OFFSET: "Check what changed then, and the sensor",
    Kind.DRIFT: "It got there by degrees: check the plant that serves it, and the sensor's calibration",
    Kind.NOISE: "Check for a loose wire, or a controller that hunts",
    Kind.STUCK: "Check the sensor, and whatever passes its readings on",
    Kind.ODD_HOUR: "Check the schedule, and whether something was left on",
}
AGAINST_INPUTS = "Check these sensors against each other, and whether the equipment still does as it is told"
TOO_LOW_FOR_THE_HOUR = "Check the schedule, and whether something has stopped"


def explain(
    kind: Kind, series: tuple[str, str], meaning: Meaning, outcome: Any, features: Array, when: str, lead: Series | None
) -> tuple[str, Evidence]:
    """`when` is such as "since Fri 01:57 (20 min)". `lead` is the main input, if it is held against its inputs."""
    observed, low, high = _rounded(float(outcome["observed"]), *broken_band(outcome))
    attribute, unit = series[1], (f" {meaning.unit}" if meaning.unit not in (None, "fraction") else "")
    unit += " an hour" if outcome["is_rate"] else ""
    value, band = f"{observed:.12g}{unit}", f"{low:.12g} to {high:.12g}{unit}" if low != high else f"{low:.12g}{unit}"
    verb = "rises by" if outcome["is_rate"] else "is"
    if kind is Kind.STUCK:
        flat = float(features[column(feature.FLAT, feature.SIZE)]) * DAY
        longest = max(flat / (1 + max(float(features[column(feature.FLAT, feature.RECORD)]), 0)), HOUR)
        text = f"{verb} {value}, unchanged for at least {duration(flat)}, expected a change within {duration(longest)}"
    elif kind is Kind.NOISE:
        times = 1 + max(*(float(features[column(v, feature.USUAL)]) for v in (feature.ZIGZAG, feature.VOLATILITY)), 0)
        text = f"jumps about {times:.1f} times as much as usual {when}, expected a steady {band}"
    elif low <= observed <= high:
        text = f"{verb} {value} after an unusual change {when}, though within the expected {band}"
    elif lead:
        other = lead[1] if lead[0] == series[0] else " ".join(lead)
        text = f"{verb} {value} {when}, expected {band} from {other} and the other points that it follows"
    else:
        side, hour = "above" if observed > high else "below", " at this hour" if outcome["stage"] == MATURE else ""
        text = f"{verb} {value} {when}, {side} the expected {band}{hour}"
    is_inside, is_mature = low <= observed <= high, outcome["stage"] == MATURE
    detector = (
        kind.value
        if kind in (Kind.STUCK, Kind.NOISE)
        else "trend"
        if is_inside
        else "virtual_sensor"
        if lead
        else "seasonal"
        if is_mature
        else "range"
    )
    is_rate = bool(outcome["is_rate"])
    evidence = Evidence(detector, *series, observed, low, high, "", meaning.quantity, meaning.unit, per_hour=is_rate)
    advice = TOO_LOW_FOR_THE_HOUR if kind is Kind.ODD_HOUR and observed < low else ADVICE[kind]
    advice = AGAINST_INPUTS if detector == "virtual_sensor" and kind is not Kind.SPIKE else advice
    return f"{attribute} {text}. {advice}.", evidence


def _rounded(observed: float, low: float, high: float) -> tuple[float, float, float]:
    """Enough digits to tell the band's ends apart."""
    spread = abs(high - low) or abs(observed - high) or abs(observed) or 1.0
    digits = max(0, 1 - floor(log10(spread)))
    return round(observed, digits + 1) + 0.0, round(low, digits) + 0.0, round(high, digits) + 0.0  # never -0
