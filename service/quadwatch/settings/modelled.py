"""What a building's model says of a point, whatever its format."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import NamedTuple, TypeVar

Node = TypeVar("Node", bound=Hashable)


class ModelPoint(NamedTuple):
    title: str  # what the model calls it
    names: tuple[str, ...]  # all that a series might be called after
    words: str  # its class or its tags, as a name to be read
    unit: str = ""
    equipment: str = ""
    equipment_kind: str = ""
    served_by: tuple[str, ...] = ()


def unique_names(labels: Mapping[Node, str], ids: Callable[[Node], str]) -> dict[Node, str]:
    """Pieces that share a label go by their ids."""
    counts = Counter(labels.values())
    return {node: label if counts[label] == 1 else ids(node) for node, label in labels.items()}


def nearest(start: Node, onward: Callable[[Node], Iterable[Node]], is_wanted: Callable[[Node], bool]) -> set[Node]:
    """The first wanted nodes on each way from `start`, which leads through loops and ducts that have no points."""
    seen, waiting, found = {start}, [start], set[Node]()
    while waiting:
        for node in set(onward(waiting.pop())) - seen:
            seen.add(node)
            found.add(node) if is_wanted(node) else waiting.append(node)
    return found
