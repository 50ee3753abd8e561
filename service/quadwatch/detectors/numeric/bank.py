"""The state of all numeric series."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from quadwatch.detectors.contract import Device
from quadwatch.detectors.numeric import layout as at
from quadwatch.detectors.numeric.company import add_company
from quadwatch.detectors.numeric.kernel import measure
from quadwatch.detectors.numeric.roles import role_of
from quadwatch.detectors.numeric.stages import LEAST_READINGS, READY_READINGS
from quadwatch.domain.names import parent
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import Row
from quadwatch.domain.times import DAY


class Index(Struct):
    count: int = 0
    free: list[int] = []
    groups: dict[str, int] = {}
    free_groups: list[int] = []


@dataclass(frozen=True)
class Measured:
    features: at.Table
    outcomes: at.Table
    company: at.Table


class Bank(Part[Index]):
    name = "numeric"
    state_type = Index

    def __init__(self) -> None:
        self.state = Index()
        self.series = np.zeros(64, at.SERIES)
        self.groups = np.zeros(64, at.GROUP)
        self._group_names: dict[int, str] = {}

    def add(self, device: Device, row: Row) -> int:
        state = self.state
        index = state.free.pop() if state.free else state.count
        state.count = max(state.count, index + 1)
        _make_room(self.series, index)
        series = self.series[index]
        series["role"] = role_of(row.attribute, row.message)
        series["zone"] = self._join(device.zone)
        series["peer_group"] = self._join(f"{parent(device.zone)} {row.attribute}")
        (device.commanded if row.message == "command" else device.series)[row.attribute] = index
        return index

    def remove(self, device: Device) -> None:
        indexes = [index for index in (*device.series.values(), *device.commanded.values()) if index >= 0]
        left = [int(self.series[index][field]) for index in indexes for field in ("zone", "peer_group")]
        self.series[indexes] = np.zeros(1, at.SERIES)
        self.state.free += indexes
        for group in left:
            self.groups[group]["members"] -= 1
            if not self.groups[group]["members"]:
                self.groups[group] = np.zeros(1, at.GROUP)[0]
                del self.state.groups[self._group_names.pop(group)]
                self.state.free_groups.append(group)

    def measure(self, readings: at.Table) -> Measured:
        features, outcomes = measure(self.series, readings)
        company = np.zeros((len(readings), 3), np.float32)
        add_company(self.series, self.groups, readings, outcomes, company)
        company[:, 2] = readings["joint"]
        set_company(features, outcomes, company)
        return Measured(features, outcomes, company)

    def ready_at(self, index: int) -> float | None:
        """When a series that is still learning should be ready, at its present pace."""
        series = self.series[index]
        if series["stage"] != at.LEARNING:
            return None
        pace, count = float(series["gap"]) or DAY, int(series["count"])
        by_count, by_age = series["time"] + (READY_READINGS - count) * pace, series["born"] + 2 * DAY
        return float(min(by_count, max(by_age, series["time"] + (LEAST_READINGS - count) * pace)))

    def _join(self, name: str) -> int:
        state = self.state
        if name not in state.groups:
            group = state.groups[name] = state.free_groups.pop() if state.free_groups else len(state.groups)
            self._group_names[group] = name
            _make_room(self.groups, group)
        self.groups[state.groups[name]]["members"] += 1
        return state.groups[name]

    def load(self, data: bytes) -> None:
        super().load(data)
        self._group_names = {group: name for name, group in self.state.groups.items()}

    def arrays(self) -> dict[str, at.Table]:
        """What a checkpoint holds beside `state`. After `load` they have their stored sizes, ready to be filled."""
        state = self.state
        group_count = len(state.groups) + len(state.free_groups)
        _make_room(self.series, state.count)
        _make_room(self.groups, group_count)
        return {"series": self.series[: state.count], "groups": self.groups[:group_count]}


def set_company(features: at.Table, outcomes: at.Table, company: at.Table) -> None:
    features[:, at.PEERS] = company[:, 0] * np.sign(outcomes["shift"])
    features[:, at.NEIGHBOURS : at.JOINT + 1] = company[:, 1:]


def _make_room(array: at.Table, index: int) -> None:
    if index >= len(array):
        array.resize(index + index // 128 + 64, refcheck=False)  # in place: a copy would double the memory
