"""What the user's rules say about a topic."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import translate
from itertools import takewhile

from quadwatch.ingest.decoders.payload import Readings, Topic
from quadwatch.settings.decoding import PLACEHOLDER, DecodingSettings, Rule

_NOT_PLACES = ("device", "principal", "attribute")


@dataclass(slots=True)
class Ruling:
    """Every matching rule counts. For each field, the first that sets it wins."""

    is_ignored: bool = False
    family: str | None = None
    base_levels: int = 0  # how many levels the forced family's base topic has here
    device: str | None = None
    below_device: list[int] = field(default_factory=list)  # levels that tell the device's attributes apart
    named_levels: list[int] = field(default_factory=list)  # levels that name the device or its place
    zone: str | None = None
    principal: str | None = None
    is_bound: bool = False
    ignored_attributes: list[re.Pattern[str]] = field(default_factory=list)

    def applied(self, readings: Readings, family: str, topic: Topic) -> Readings:
        """What a rule says stands above what the payload claims."""
        ruled: Readings = {}
        for device, rows in readings.items():
            ruled.setdefault(self.device or device, [])
            for row in rows:
                if self.device and family in ("scalar", "json"):
                    row.attribute = self._attribute(row.attribute, device, topic.levels)
                row.principal = self.principal or row.principal
                if not any(ignored.match(row.attribute) for ignored in self.ignored_attributes):
                    ruled[self.device or device].append(row)
        return ruled

    def _attribute(self, name: str, device: str, levels: list[str]) -> str:
        """Levels that would have been part of the device's name go before the attribute."""
        last = len(levels) - 1
        is_from_topic = name in (levels[last], "online") and device != "/".join(levels)
        path = [levels[at] for at in self.below_device if at <= last - is_from_topic]
        if name == levels[last] and is_from_topic and last in self.named_levels:
            return ".".join(path) or "value"
        return ".".join([*path, name])


def globs(patterns: Iterable[str]) -> re.Pattern[str]:
    """Only * and ? are special: names hold brackets."""
    return re.compile("|".join(translate(pattern.replace("[", "[[]")) for pattern in patterns) or "(?!)")


class Rules:
    def __init__(self, settings: DecodingSettings) -> None:
        self._ignored = [pattern.split("/") for pattern in settings.ignore_topics]
        self._rules = [(rule, _levels(rule.topic), globs(rule.ignore_attributes)) for rule in settings.rules]
        self.used: set[int] = set()  # the places in the settings of the rules that have matched a topic
        self._zones = [(zone, globs(devices)) for zone, devices in settings.zones.items()]

    def about(self, levels: list[str]) -> Ruling | None:
        if any(_matches(pattern, levels) for pattern in self._ignored):
            return Ruling(is_ignored=True)
        ruling = None
        for place, (rule, pattern, ignored) in enumerate(self._rules):
            if _matches(pattern, levels):
                self.used.add(place)
                ruling = ruling or Ruling()
                _apply(rule, pattern, levels, ruling)
                if rule.ignore_attributes:
                    ruling.ignored_attributes.append(ignored)
        return ruling

    def zone_of(self, device: str) -> str | None:
        return next((zone for zone, devices in self._zones if devices.match(device)), None)


def _levels(pattern: str) -> list[str]:
    """A pattern that ends with the device also covers the device's own subtopics."""
    return (f"{pattern}/#" if pattern.endswith(("{device}", "{attribute}")) else pattern).split("/")


def _is_wild(level: str) -> bool:
    return level in ("+", "#") or level.startswith("{")


def _matches(pattern: list[str], levels: list[str]) -> bool:
    fits = len(levels) >= len(pattern) - 1 if pattern[-1] == "#" else len(levels) == len(pattern)
    return fits and all(wanted == level or _is_wild(wanted) for wanted, level in zip(pattern, levels, strict=False))


def _apply(rule: Rule, pattern: list[str], levels: list[str], ruling: Ruling) -> None:
    captured = {wanted[1:-1]: level for wanted, level in zip(pattern, levels, strict=False) if wanted.startswith("{")}

    def filled(template: str | None) -> str | None:
        return PLACEHOLDER.sub(lambda name: captured[name[1]], template) if template else None

    used = PLACEHOLDER.findall(rule.principal or "")
    place = "/".join(level for name, level in captured.items() if name not in _NOT_PLACES and name not in used)
    own_name = captured.get("device") and (f"{place}/{captured['device']}" if place else captured["device"])
    if ruling.device is None and (device := filled(rule.device) or own_name):
        ruling.device, ruling.below_device = device, _below_device(rule, pattern, levels)
        ruling.named_levels = [at for at, wanted in enumerate(pattern) if wanted[:1] == "{" and wanted != "{attribute}"]
    ruling.zone = ruling.zone or filled(rule.zone) or (None if rule.device else place)
    if ruling.principal is None and (principal := filled(rule.principal) or captured.get("principal")):
        ruling.principal, ruling.is_bound = principal, bool(used) or not rule.principal
    if ruling.family is None and rule.family:
        ruling.family, ruling.base_levels = rule.family, _base_levels(rule.topic.split("/"))


def _below_device(rule: Rule, pattern: list[str], levels: list[str]) -> list[int]:
    naming = [f"{{{name}}}" for name in PLACEHOLDER.findall(rule.device or "{device}")]
    last = max(map(pattern.index, naming), default=-1)
    padded = pattern + ["#"] * len(levels)
    return [
        at
        for at, wanted in enumerate(padded[: len(levels)])
        if wanted == "{attribute}" or (at > last and wanted in ("+", "#"))
    ]


def _base_levels(pattern: list[str]) -> int:
    if pattern[-1] == "#":
        return max((at + 1 for at, level in enumerate(pattern) if not _is_wild(level)), default=0)
    return len(list(takewhile(lambda level: not _is_wild(level), pattern)))
