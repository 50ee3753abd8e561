"""Occupants' activity labels, once judged."""

from msgspec import Struct

from quadwatch.domain.names import topic_safe

ACTIVITY, VETTED, HELD = "activity", "labels", "held"  # a zone's topics


class Label(Struct, omit_defaults=True):
    timestamp: str
    zone: str
    device: str
    principal: str  # the device, if the label names no one
    principal_bound: bool
    activity: str
    score: float | None = None
    expected: str | None = None  # what the readings say
    reason: str | None = None  # why it was held back


def zone_topic(zone: str, last_level: str) -> str:
    return f"zones/{topic_safe(zone)}/{last_level}"
