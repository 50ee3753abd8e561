"""Finds the branches of the topic tree that hold an outsize share of the series."""

from collections import defaultdict
from collections.abc import Iterable

MAX_TOP_LEVELS = 100
DEEPEST = 32
Member = tuple[list[str], int]  # a device's topic levels, and its number of series


def crowding(devices: Iterable[tuple[str, int]], share: int) -> dict[str, bool]:
    """Branches, each ending in a slash, and whether they are crowded. The root is "".

    A series counts towards the deepest listed branch above it. So one device that invents topics crowds its own
    branch, and not the building that it stands in.
    """
    members = [(topic.split("/", DEEPEST)[:DEEPEST], series) for topic, series in devices]
    found: dict[str, bool] = {}
    _divide("", 0, members, share, found)
    return found


def is_crowded(topic: str, branches: dict[str, bool]) -> bool:
    branch = ""
    for level in topic.split("/"):
        if f"{branch}{level}/" not in branches:
            break
        branch = f"{branch}{level}/"
    return branches.get(branch, False)


def _divide(branch: str, depth: int, members: list[Member], share: int, found: dict[str, bool]) -> None:
    children: defaultdict[str, list[Member]] = defaultdict(list)
    for member in members:
        if depth < len(member[0]):
            children[member[0][depth]].append(member)
    weights = {level: _weight(below) for level, below in children.items()}
    apart = {level for level, weight in weights.items() if weight >= share}
    if not branch:  # first levels are systems of their own, which made-up first levels must not shut out
        shared = [level for level in children if len(children[level]) > 1]
        apart.update(shared[:MAX_TOP_LEVELS])
    for level in apart:
        _divide(f"{branch}{level}/", depth + 1, children[level], share, found)
    found[branch] = _weight(members) - sum(weights[level] for level in apart) >= share


def _weight(members: list[Member]) -> int:
    return sum(series for _, series in members)
