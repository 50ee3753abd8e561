"""What is most worth asking a person: the unknown and doubtful series, grouped by the pattern of their names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

from quadwatch.domain.devices import Device
from quadwatch.domain.meanings import Meaning, Series
from quadwatch.inventory.inventory import Inventory
from quadwatch.inventory.spreadsheet import escaped, matches
from quadwatch.inventory.statements import SERIES_FACTS, USERS
from quadwatch.inventory.tags import cut_of, tag_of
from quadwatch.inventory.words import CACHED_NAMES, shape_of, words_of
from quadwatch.operations.inventory.listing import csv_row

MAX_QUESTIONS = 500
# What an answer is worth for each series. Rules for equipment need several points, so one more may arm many.
UNKNOWN, DOUBTFUL, SETTING, IN_EQUIPMENT = 1.0, 0.5, 0.05, 2.0
_NUMBER = re.compile(r"\d+")


class Question(NamedTuple):
    device: str  # patterns
    attribute: str
    series: Sequence[Series]


class Survey(NamedTuple):
    """Of one device. It is a copy, so a gateway can group the questions away from its ingest thread."""

    device: str
    attributes: tuple[str, ...]
    worth: dict[str, float]  # of an answer, for each series that is in doubt


def questions(inventory: Inventory, devices: Mapping[str, Device], chosen: Iterable[str]) -> list[dict[str, Any]]:
    """Only `chosen` devices are asked about."""
    asked_about, surveys = set(chosen), (survey(inventory, device) for device in devices.values())
    found = grouped(each if each.device in asked_about else each._replace(worth={}) for each in surveys)
    return [line_of(inventory, each) for each in found]


def survey(inventory: Inventory, device: Device) -> Survey:
    return Survey(device.name, tuple(device.series), doubts(inventory, device))


def doubts(inventory: Inventory, device: Device) -> dict[str, float]:
    """The series that are not understood, each with the worth of an answer."""
    doubtful = ((key, meaning) for key, meaning in inventory.meanings(device).items() if _is_in_doubt(meaning))
    return {key: value for key, meaning in doubtful if (value := _worth(inventory, (device.name, key), meaning))}


def grouped(surveys: Iterable[Survey]) -> list[Question]:
    """Each pattern matches the series that it asks about, and no others."""
    worth: dict[Series, float] = {}
    groups: defaultdict[tuple[str, ...], list[Series]] = defaultdict(list)
    owners: defaultdict[str, list[str]] = defaultdict(list)
    for name, attributes, in_doubt in sorted(surveys):
        for attribute in attributes:
            owners[attribute].append(name)
        for attribute, value in sorted(in_doubt.items()):
            worth[name, attribute] = value
            groups[_key((name, attribute))].append((name, attribute))

    def by_worth(series: Sequence[Series]) -> float:
        return -sum(map(worth.__getitem__, series))

    best = sorted(groups.values(), key=by_worth)[:MAX_QUESTIONS]
    asked = sorted((each for group in best for each in _asked(group, owners)), key=lambda each: by_worth(each.series))
    return asked[:MAX_QUESTIONS]


def as_csv(lines: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """As rows of the inventory spreadsheet, to be filled in."""
    yield "\ufeff" + csv_row(["device", "attribute", *SERIES_FACTS, "series", "example"])
    for line in lines:
        example = " ".join(line["example"].values())
        yield csv_row([line["device"], line["attribute"], *[None] * len(SERIES_FACTS), str(line["series"]), example])


def _is_in_doubt(meaning: Meaning) -> bool:
    is_placeless = meaning.quantity in ("temperature", "position") and not meaning.part
    is_doubtful = not meaning.quantity or (is_placeless and meaning.context in (None, "plant"))
    return is_doubtful and meaning.role not in ("housekeeping", "alarm")


def _worth(inventory: Inventory, series: Series, meaning: Meaning) -> float:
    equipment = inventory.equipment_of(*series)
    if (meaning.quantity and meaning.context and not equipment) or _is_answered(inventory, series):
        return 0
    return (SETTING if _is_setting(series[1]) else DOUBTFUL if meaning.quantity else UNKNOWN) * (
        IN_EQUIPMENT if equipment else 1
    )


def _is_answered(inventory: Inventory, series: Series) -> bool:
    if not inventory.is_spoken_of(*series):
        return False
    sources = inventory.sources(*series)
    return any(sources.get(fact) in USERS for fact in ("quantity", "context", "part")) or inventory.is_dismissed(
        *series
    )


@lru_cache(CACHED_NAMES)
def _is_setting(attribute: str) -> bool:
    return any(word.says.get("is") in ("setting", "request") for word in words_of(_tail(attribute)))


@lru_cache(CACHED_NAMES)
def _tail(name: str) -> str:
    """The point's own name, after the tag. Its numbers count: `AI_1` is not `AI_2`."""
    return name[cut_of(shape_of(name)).end :].lstrip(" ._-:") or name


@lru_cache(CACHED_NAMES)
def _is_bare(attribute: str) -> bool:
    return all(word.says.get("is") == "filler" or word.text == "state" for word in words_of(attribute))


def _key(series: Series) -> tuple[str, ...]:
    """The same name means the same on equipment of one kind, or on devices that are named alike."""
    (device, attribute), tag = series, tag_of(*series)
    branch, _, last = device.rpartition("/")
    point = _tail(last) if _is_bare(attribute) else ""
    family = _NUMBER.sub("0", branch if point else device)
    return _tail(attribute), point, str(tag.kind) if tag.is_sure else family


def _asked(group: Sequence[Series], owners: Mapping[str, list[str]]) -> Iterator[Question]:
    """The widest patterns that catch nothing else."""
    _, point, _ = _key(group[0])
    devices, attributes = zip(*group, strict=True)
    wide = Question(_widened(devices, point), _widened(attributes, _tail(attributes[0])), group)
    if _is_exact(wide, owners):
        yield wide
        return
    shapes: defaultdict[Series, list[Series]] = defaultdict(list)
    for device, attribute in group:
        shapes[_masked(device, point), _masked(attribute, _tail(attribute))].append((device, attribute))
    for patterns, alike in shapes.items():
        if _is_exact(narrow := Question(*patterns, alike), owners):
            yield narrow
        else:
            yield from (Question(escaped(each[0]), escaped(each[1]), [each]) for each in alike)


def _widened(names: Sequence[str], tail: str) -> str:
    """A star for each number, so that it covers those that join later, or else one for all in which they differ."""
    heads = sorted({name.removesuffix(tail) for name in names})
    starred = {_NUMBER.sub("*", escaped(head)) for head in heads}
    if len(starred) == 1:
        return starred.pop() + escaped(tail)
    start = _shared_start(heads)
    end = _shared_start([head[len(start) :][::-1] for head in heads])[::-1]
    return f"{escaped(start)}*{escaped(end + tail)}"


def _shared_start(names: Sequence[str]) -> str:
    """Up to the first number."""
    pairs = zip(min(names), max(names), strict=False)
    return "".join(one for one, _ in takewhile(lambda pair: pair[0] == pair[1] and not pair[0].isdigit(), pairs))


@lru_cache(CACHED_NAMES)
def _masked(name: str, tail: str) -> str:
    return re.sub(r"\d", "?", escaped(name.removesuffix(tail))) + escaped(tail)


def _is_exact(question: Question, owners: Mapping[str, list[str]]) -> bool:
    tail = _tail(first := question.series[0][1])
    is_one = question.attribute == escaped(first)
    attributes = (
        [first] if is_one else [each for each in owners if each.endswith(tail) and matches(question.attribute, each)]
    )
    return sum(matches(question.device, name) for each in attributes for name in owners[each]) == len(question.series)


def line_of(inventory: Inventory, question: Question) -> dict[str, Any]:
    device, attribute = example = question.series[0]
    meaning, equipment = inventory.meaning(*example), inventory.equipment_of(*example)
    return {
        "device": question.device,
        "attribute": question.attribute,
        "series": len(question.series),
        "example": {"device": device, "attribute": attribute},
        "quantity": meaning.quantity,
        "equipment_kind": equipment and equipment.kind,
    }
