"""Cuts a series' name into the tag of what it belongs to, such as `AHU-1`, and the name of the point.

Names that differ only in their numbers are cut alike, so each such shape is read once.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from quadwatch.domain.equipment import EQUIPMENT_KINDS, OTHER
from quadwatch.domain.quantities import quantity_of
from quadwatch.inventory.words import CACHED_NAMES, TOKEN, Word, plain, shape_of, spans_of, words_of

LONGEST_INITIALS = 3  # letters
_OF_A_POINT = frozenset(("quantity", "implied", "letter", "part", "side", "role", "hazard", "component"))
_ROOMS = ("room", "rm", "zone", "zn", "space", "raum")
_SIDES = ("north", "south", "east", "west")
_IN_CODE = re.compile(r"(?<=0)(?!RM|ZN)[A-Z]{2}(?=0)")  # letters between the numbers of a tag are no words
_WARNINGS = ("alarm", "detection")


class Cut(NamedTuple):
    """Of one level of a topic, or of an attribute. The numbers are places in it."""

    kind: str | None = None
    start: int = 0
    end: int = 0  # 0 if it has no tag
    is_numbered: bool = False
    is_sure: bool = False  # of the kind


class Tag(NamedTuple):
    """What a series belongs to, if that turns out to be equipment."""

    id: str
    name: str
    kind: str | None = None
    is_sure: bool = False
    is_numbered: bool = False
    source: str = ""  # if the spreadsheet or the model speaks of it
    served_by: tuple[str, ...] = ()


def tag_named(name: str) -> Tag:
    """Of a piece that the user has named."""
    cut = cut_of(shape_of(last := name.rpartition("/")[2] or name))
    return Tag(name, last, cut.kind, cut.is_sure)


def tag_of(device: str, attribute: str) -> Tag:
    text, outer = plain(attribute), tag_of_device(device)
    cut = cut_of(shape_of(text))
    if not cut.end:
        return outer
    name = text[cut.start : cut.end]
    if outer.name.endswith(name) and not (cut.is_sure and not outer.is_sure):  # the point repeats its device's name
        return outer
    if outer.is_sure and not EQUIPMENT_KINDS[outer.kind or ""].is_minor:
        is_part = not (cut.is_sure and cut.is_numbered) or EQUIPMENT_KINDS[cut.kind or ""].is_minor
        is_same = cut.kind == outer.kind and _numbers(name) == _numbers(outer.name)
        if is_same or (is_part and (outer.is_numbered or not cut.is_numbered or cut.kind)):
            return outer
    elif not cut.is_numbered and (outer.is_sure or outer.is_numbered) and not cut.start:
        return outer if outer.is_sure or _is_minor(cut) else outer._replace(kind=cut.kind, is_sure=True)
    return Tag(f"{device}/{text[: cut.end]}", name, cut.kind, cut.is_sure, cut.is_numbered)


@lru_cache(CACHED_NAMES)
def point_of(shape: str) -> tuple[str, str | None]:
    """An attribute's shape without the tag whose words would mislead, and the kind that the tag names."""
    cut = cut_of(shape)
    is_supplier = cut.is_sure and EQUIPMENT_KINDS[cut.kind or ""].medium
    if not is_supplier and cut.kind != OTHER:
        if cut.end and not cut.kind and any("quantity" in word.says for word in words_of(shape[: cut.end])):
            return shape[cut.end :], None
        return _IN_CODE.sub("_", shape[: cut.end]) + shape[cut.end :], None
    end = max((each.end for each in _cuts(shape) if each.kind == cut.kind and each.is_numbered), default=cut.end)
    before, rest = words_of(shape[:end]), words_of(shape[end:])
    if not is_supplier:  # `Heating Unit 2` says nothing of a point that names its own place
        is_placed = any(word.says.keys() & {"part", "context", "side"} for word in rest)
        if not is_placed or any("medium" in word.says or word.says.get("context") == "outdoor" for word in before):
            return shape, None
    is_warning = any("hazard" in word.says or word.says.get("is") in _WARNINGS for word in before)
    is_named_later = any(_OF_A_POINT & word.says.keys() for word in rest)
    is_named_earlier = any("quantity" in word.says for word in before)
    is_whole = is_warning or is_named_earlier or not is_named_later
    return shape if is_whole else shape[end:], cut.kind if is_supplier else None


@lru_cache(CACHED_NAMES)
def tag_of_device(device: str) -> Tag:
    """The deepest level that names a piece. Below it may lie folders and parts, as in `AHU-1/points/Supply Fan`."""
    levels, minor = plain(device).split("/"), None
    for depth in reversed(range(len(levels))):
        level = levels[depth]
        cut = cut_of(shape := shape_of(level))
        if not cut.end and _is_folder(shape):
            continue
        if cut.end and _names_point(shape[cut.end :]):
            path, level = "/".join((*levels[:depth], level[: cut.end])), level[cut.start : cut.end]
        else:
            path = "/".join(levels[: depth + 1])
        tag = Tag(path, level, cut.kind, cut.is_sure, cut.is_numbered or any(map(str.isdigit, level)))
        if cut.is_sure and _is_minor(cut):
            minor = minor or tag
            continue
        if not cut.is_sure and depth and tag.is_numbered and (kind := _folder_of(shape_of(levels[depth - 1]))):
            tag = tag._replace(kind=kind, is_sure=True)
        if tag.is_sure or cut.is_numbered or depth == len(levels) - 1:
            return tag if tag.is_sure or not minor else minor
        break
    return minor or Tag(device, levels[-1])


def tags_above(path: str) -> Iterator[str]:
    """The pieces that a piece's id names before its own tag, the nearest first: `AHU-1` in `AHU-1/VAV-7`."""
    for level in reversed(path.split("/")):
        for cut in reversed(_cuts(shape_of(level))):
            if cut.is_numbered:
                yield level[cut.start : cut.end]


@lru_cache(CACHED_NAMES)
def cut_of(shape: str) -> Cut:
    """The last tag counts, unless it is only a part of an earlier one, or has no number and an earlier one has."""
    cuts = _cuts(shape)
    sure = [cut for cut in cuts if cut.is_sure]
    if not sure:
        return next(cut for cut in cuts if cut.kind == cuts[-1].kind) if cuts else _unnamed(shape)
    major = [cut for cut in sure if not _is_minor(cut)] or sure
    numbered = [cut for cut in major if cut.is_numbered]
    if not numbered:
        unnamed = _unnamed(shape)
        if 0 < unnamed.end <= major[0].start:  # as in `RM101_VAV_Flow`
            return unnamed._replace(
                kind=None if _is_minor(major[0]) else major[0].kind, is_sure=not _is_minor(major[0])
            )
        return major[0]
    return next(cut for cut in numbered if cut.kind == numbered[-1].kind)


@lru_cache(CACHED_NAMES)
def _cuts(shape: str) -> tuple[Cut, ...]:
    spans, found = spans_of(shape), []
    for at, (word, start, end) in enumerate(spans):
        kind = word.says.get("equipment") or word.says.get("initials")
        after = spans[at + 1][0].text if at + 1 < len(spans) else ""
        if not kind or (after in _ROOMS and EQUIPMENT_KINDS[kind].medium != "air"):  # a boiler room is no boiler
            continue
        number_ends = _end_of_number(shape, spans[at + 1 :], end)
        if "equipment" in word.says or (number_ends and after.isdigit()):
            found.append(Cut(kind, start, number_ends or end, bool(number_ends), "equipment" in word.says))
    return tuple(found)


def _end_of_number(shape: str, spans: tuple[tuple[Word, int, int], ...], after: int) -> int:
    """Of `1A`, `3-22`, `L2-04`, `Room 101` or `East`. It is 0 if there is none."""
    found = 0
    for at, (word, start, end) in enumerate(spans):
        gap, after = shape[after:start], end
        if found and ":" in gap:
            break
        is_before_number = at + 1 < len(spans) and spans[at + 1][0].text.isdigit()
        is_letter = len(word.text) == 1 and not _OF_A_POINT & word.says.keys()
        is_ending = found and not gap and len(word.text) == 1
        is_in_place_of_number = word.text in _SIDES or (is_letter and not is_before_number and at + 1 < len(spans))
        if word.text.isdigit() or is_ending or (not found and is_in_place_of_number):
            found = end
            continue
        may_lead = is_before_number and not (_OF_A_POINT | {"equipment"}) & word.says.keys()
        may_go_on = is_letter and shape[end : end + 1].isdigit() and "." not in gap
        if not may_lead or (found and not may_go_on):
            break
    return found


def _unnamed(shape: str) -> Cut:
    """What comes before a point's name ends with a number, as in `B2.14_RmTemp`."""
    found, spans = 0, spans_of(shape)
    for at, (word, start, end) in enumerate(spans[:-1]):
        if word.text.isdigit() or (found and found == start and len(word.text) == 1):
            found = end
        elif (_OF_A_POINT - {"letter"}) & word.says.keys():
            is_in_code = len(word.text) <= 2 and shape[start - 1 : start].isdigit() and spans[at + 1][0].text.isdigit()
            if not is_in_code and not _is_homonym(word, [each for each, _, _ in spans[at + 1 :]]):
                break
    return Cut(None, 0, found, True) if found and TOKEN.search(shape, found) else Cut()


def _is_homonym(word: Word, rest: list[Word]) -> bool:
    """A whole point's name, such as `RAH`, is a tag if a number and then another point's name follow it."""
    is_whole = {"quantity", "part"} <= word.says.keys() and len(word.text) <= LONGEST_INITIALS
    later = {each.says.get("quantity") or quantity_of(each.says.get("unit")) or each.says.get("part") for each in rest}
    is_warning = any("hazard" in each.says or each.says.get("is") in _WARNINGS for each in rest)
    return is_whole and rest[0].text.isdigit() and bool(later - {None, word.says["quantity"]}) and not is_warning


@lru_cache(CACHED_NAMES)
def _is_folder(shape: str) -> bool:
    words = [word for word in words_of(shape) if not word.text.isdigit()]
    return bool(words) and all(
        word.says.get("is") in ("folder", "filler", "alarm") or _OF_A_POINT & word.says.keys() or "medium" in word.says
        for word in words
    )


@lru_cache(CACHED_NAMES)
def _names_point(shape: str) -> bool:
    return any(word.says.keys() & {"quantity", "implied", "letter", "role"} for word in words_of(shape))


def _folder_of(shape: str) -> str | None:
    """The kind of what lies in a folder such as `VAVs`."""
    words = words_of(shape.removesuffix("s"))
    return words[0].says.get("equipment") if len(words) == 1 else None


def _is_minor(cut: Cut) -> bool:
    return cut.kind is not None and EQUIPMENT_KINDS[cut.kind].is_minor


def _numbers(name: str) -> list[str]:
    return [number.lstrip("0") for number in re.findall(r"\d+", name)]
