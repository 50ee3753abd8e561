"""Runs a rule's examples through the whole pipeline. docs/reference/rules.md explains how they are written."""

import re
from collections.abc import Iterator

from quadwatch.detect.rules.coverage import fits, why_unarmed
from quadwatch.domain.events import Entry, Event, Tick
from quadwatch.domain.rows import Row, Value
from quadwatch.domain.times import DAY, HOUR, MINUTE, seconds
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.rulebook.rule import Example, Rule
from quadwatch.settings import Settings

START = 1_767_571_200.0  # a Monday's midnight in UTC
READING_GAP, LONGEST_EXAMPLE, MOST_ROOMS = 10 * MINUTE, 60 * DAY, 20
DEVICE = "example/building/room/device"

_ROOMS = re.compile(r"(\d+) rooms (.+)")
_BRIEF = re.compile(r" for [1-9]m\b")
_STRETCHES = re.compile(r"\s*(?:(\d+) x )?(.+)", re.DOTALL)


def fires(rule: Rule, example: Example, settings: Settings) -> bool:
    """Whether the rule opens an incident. Raises ValueError for readings that cannot be understood."""
    pipeline, told, has_fired = Pipeline(settings.model_copy(update={"timezone": "UTC"}), lambda _: b""), set(), False
    episodes = pipeline.detectors.rules.state.episodes
    for events in hours(example, device_for(rule)):
        output = pipeline.process(events)
        told |= {each.cause for incident in output.incidents for each in incident.conditions}
        tracks = (each.tracks.get(rule.id) for cause, each in episodes.by_cause.items() if cause in told)
        has_fired |= any(track and track.is_firing for track in tracks)
    if pipeline.detectors.failures:
        raise ValueError("the rule could not be run")
    found = list(fits([rule], pipeline.inventory, pipeline.registry.devices))
    if not rule.is_shipped and all(each.lack for each in found):
        raise ValueError(f"its readings do not arm the rule: {why_unarmed(rule, next(iter(found), None))}")
    return has_fired


def device_for(rule: Rule) -> str:
    """A name that the rule's own pattern matches."""
    pattern = rule.written.device or rule.inputs[rule.subject].device
    if rule.written.equipment and not pattern:
        return f"example/building/{rule.written.equipment[0]}"
    return re.sub(r"[*?]", "x", pattern) if pattern else DEVICE


def hours(example: Example, device: str = DEVICE) -> Iterator[list[Event]]:
    """The example's messages, an hour at a time."""
    columns: dict[str, dict[str, list[Value | None]]] = {}
    gap = MINUTE if any(map(_BRIEF.search, example.readings.values())) else READING_GAP
    for key, text in example.readings.items():
        rooms = _ROOMS.fullmatch(key)
        others = [f"example/building/room{n}/device" for n in range(min(int(rooms[1]), MOST_ROOMS))] if rooms else []
        for name in others or [device]:
            columns.setdefault(name, {})[rooms[2] if rooms else key] = _values(text, gap)
    count = max((len(values) for own in columns.values() for values in own.values()), default=0)
    in_an_hour = int(HOUR / gap)
    for first in range(0, count, in_an_hour):
        steps = range(first, min(first + in_an_hour, count))
        entries = (_entry(name, own, step, gap) for step in steps for name, own in columns.items())
        yield [*(each for each in entries if each.rows), Tick(START + steps.stop * gap)]


def _entry(device: str, columns: dict[str, list[Value | None]], step: int, gap: float) -> Entry:
    time = START + step * gap + 1
    values = ((key, own[step]) for key, own in columns.items() if step < len(own))
    rows = [Row(time, key, value) for key, value in values if value is not None]
    return Entry(time, device, device, device.rpartition("/")[0], "json", 100, rows)


def _values(text: str, gap: float) -> list[Value | None]:
    values: list[Value | None] = []
    total = 0.0
    for group in filter(None, map(_STRETCHES.fullmatch, text.split(";"))):
        for stretch in group[2].split(",") * min(int(group[1] or 1), int(LONGEST_EXAMPLE / gap)):
            word, found, length = (each.strip() for each in stretch.partition(" for "))
            if not found:
                raise ValueError(f'{stretch.strip()!r} is not a value and a time, such as "21 for 1h"')
            count = round(seconds(length) / gap)
            if (len(values) + count) * gap > LONGEST_EXAMPLE:
                raise ValueError(f"an example may last {LONGEST_EXAMPLE / DAY:g} days")
            if word.startswith("+"):
                values += [total := total + float(word) for _ in range(count)]
            else:
                values += [_value(word)] * count
    return values


def _value(word: str) -> Value | None:
    try:
        return float(word)
    except ValueError:
        return {"true": True, "false": False, "-": None}.get(word.lower(), word)
