"""Hierarchical Fuzzy ART: a network for each device, each panel and each building.

A network has settled once it has seen a week, and then two days with no new category. From then on, a new
category is a finding.
"""

from typing import Generic, TypeVar

import numpy as np
from msgspec import Struct

from quadwatch.detect.joint.controls import scopes
from quadwatch.detect.joint.judge import WARM_UP, Judge, sources
from quadwatch.detect.joint.roster import Panel
from quadwatch.domain.arrays import Array
from quadwatch.domain.names import parent
from quadwatch.domain.times import DAY, MINUTE
from quadwatch.methods.fuzzy_art import FuzzyART, HeadART, Match, Ranges

CALM = 2 * DAY
MAX_DEVICE_CATEGORIES, MAX_HEAD_CATEGORIES = 32, 64

Network = TypeVar("Network", FuzzyART, HeadART)


class Node(Struct, Generic[Network], array_like=True):
    network: Network
    members: tuple[int, ...] = ()  # their serials
    vigilance: float = 0.0
    age: float = 0.0  # time watched, since the members last grew
    calm: float = 0.0
    settled: bool = False

    def seat(self, members: tuple[int, ...]) -> None:
        places = sources(self.members, members)
        self.network.rearrange(places)
        self.members = members
        if (places < 0).any():
            self.age, self.calm, self.settled = 0.0, 0.0, False

    def is_news(self, match: Match, vigilance: float, interval: float) -> bool:
        if vigilance > self.vigilance:
            self.calm, self.settled = 0.0, False
        self.vigilance, self.age, self.calm = (
            vigilance,
            self.age + interval,
            0 if match.is_new else self.calm + interval,
        )
        self.settled |= self.age >= WARM_UP and self.calm >= CALM
        return self.settled and match.is_new


class Member(Struct, array_like=True):
    node: Node[FuzzyART]
    columns: list[int]


class Tree(Struct, array_like=True):
    zone: str
    serials: tuple[int, ...]
    ranges: Ranges
    head: Node[HeadART]
    members: dict[str, Member] = {}
    category: int = 0
    good_until: float = 0.0
    mover: str = ""  # the device whose category changed last
    categories: list[float] = []


class Trees(Struct):
    panels: dict[int, Tree] = {}
    buildings: dict[str, Node[HeadART]] = {}


def _forget_fragments(tree: Tree, doubled: set[int]) -> None:
    """Categories made while a range was much narrower would for ever split what is now one state."""
    for member in tree.members.values():
        if not (doubled.isdisjoint(member.columns) or member.node.settled):
            member.node.network.forget()
            tree.head.network.forget()
            tree.head.settled = False


class Hierarchy(Judge[Trees]):
    learned_type = Trees

    def judge(self, panel: Panel, row: Array, now: float) -> float:
        tree, settings = self._tree(panel), self.site.settings
        (spans, doubled), missing = tree.ranges.take_in(row), np.isnan(row).tolist()
        if doubled:
            _forget_fragments(tree, set(doubled))
        categories, worst = np.full(len(tree.members), np.nan), 0.0
        for place, (device, member) in enumerate(tree.members.items()):
            columns, node = member.columns, member.node
            if all(missing[column] for column in columns):
                continue
            tuning = self.controls.in_force(settings, panel.zone, device)
            match = node.network.see(row.take(columns), spans.take(columns), tuning.vigilance, tuning.learning_rate)
            if node.is_news(match, tuning.vigilance, panel.interval):
                self._report(panel, device, "device", columns[match.culprit])
            if match.category != tree.categories[place]:
                tree.mover = device
            categories[place] = tree.categories[place] = match.category
            worst = max(worst, node.settled * match.mismatch / (1 - tuning.vigilance))
        tuning = self.controls.in_force(settings, panel.zone)
        match = tree.head.network.see(categories, tuning.vigilance, tuning.learning_rate)
        if tree.head.is_news(match, tuning.vigilance, panel.interval) and len(tree.members) > 1:
            self._report(panel, list(tree.members)[match.culprit], "zone")
        tree.category, tree.good_until = match.category, now + panel.interval
        return max(worst, tree.head.settled * match.mismatch / (1 - tuning.vigilance))

    def tick(self, now: float) -> None:
        buildings: dict[str, list[int]] = {}
        for number, tree in self.learned.panels.items():
            buildings.setdefault(parent(tree.zone), []).append(number)
        self.learned.buildings = {name: node for name, node in self.learned.buildings.items() if name in buildings}
        for building, numbers in buildings.items():
            if len(numbers) > 1:
                self._judge_building(building, tuple(numbers), now)

    def drop(self, panel: int) -> None:
        self.learned.panels.pop(panel, None)

    def clear(self, target: str) -> None:
        self.learned.buildings = {
            name: node for name, node in self.learned.buildings.items() if target not in scopes(name)
        }

    def describe(self, panel: Panel) -> str:
        tree = self.learned.panels.get(panel.id)
        if tree is None:
            return "learning"
        return f"{'ready' if tree.head.settled else 'learning'}, {len(tree.head.network.names)} categories"

    def _judge_building(self, building: str, numbers: tuple[int, ...], now: float) -> None:
        tuning = self.controls.in_force(self.site.settings, building)
        if now / MINUTE % tuning.interval_minutes:
            return
        trees = [self.learned.panels[number] for number in numbers]
        categories = np.array([tree.category if now <= tree.good_until else np.nan for tree in trees])
        if np.isnan(categories).all():
            return
        if (node := self.learned.buildings.get(building)) is None:
            node = self.learned.buildings[building] = Node(HeadART.empty(0, MAX_HEAD_CATEGORIES))
        members = tuple(tree.serials[0] for tree in trees)  # so a zone that was cleared is a new member
        if node.members != members:
            node.seat(members)
        match = node.network.see(categories, tuning.vigilance, tuning.learning_rate)
        if node.is_news(match, tuning.vigilance, tuning.interval_minutes * MINUTE):
            panel, mover = self.roster.panels[numbers[match.culprit]], trees[match.culprit].mover
            self._report(panel, mover if mover in panel.devices else panel.devices[0], "building")

    def _tree(self, panel: Panel) -> Tree:
        tree = self.learned.panels.get(panel.id)
        if tree is None:
            head = Node(HeadART.empty(0, MAX_HEAD_CATEGORIES))
            tree = self.learned.panels[panel.id] = Tree(panel.zone, (), Ranges.empty(0), head)
        if tree.serials != panel.serials:
            tree.ranges.rearrange(sources(tree.serials, panel.serials))
            old, tree.members, tree.serials = tree.members, {}, panel.serials
            for device in dict.fromkeys(panel.devices):
                columns = [index for index, owner in enumerate(panel.devices) if owner == device]
                serials = tuple(panel.serials[index] for index in columns)
                is_kept = device in old and not set(serials).isdisjoint(old[device].node.members)
                node = old[device].node if is_kept else Node(FuzzyART.empty(0, MAX_DEVICE_CATEGORIES))
                node.seat(serials)
                tree.members[device] = Member(node, columns)
            tree.head.seat(tuple(member.node.members[0] for member in tree.members.values()))
            tree.categories = [0.0] * len(tree.members)
        return tree

    def _report(self, panel: Panel, device: str, level: str, first: int | None = None) -> None:
        channels = [index for index, owner in enumerate(panel.devices) if owner == device]
        channels.sort(key=lambda index: index != first)
        self.report(panel, channels[:3], f"fuzzy_art_{level}", f"this puts its {level} in a state not seen before")
