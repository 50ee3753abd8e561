"""The state of all numeric series."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct, field

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.baseline import MATURE_DAYS
from quadwatch.detect.numeric.kernel import blank, measure
from quadwatch.detect.numeric.peers import add_peers
from quadwatch.detect.numeric.pieces import Pieces, Roll
from quadwatch.detect.numeric.records import (
    IDLE,
    JOINT,
    LEARNING,
    MATURE,
    MEASURED,
    MISFIT,
    NEIGHBOURS,
    PEERS,
    READING,
    RELATED,
    STATE,
    TOLERANCE,
)
from quadwatch.detect.numeric.stages import LEAST_READINGS, READY_READINGS
from quadwatch.detect.numeric.state import GROUP, SERIES, SLOTS
from quadwatch.detect.numeric.virtual_sensors import predict
from quadwatch.domain.arrays import Array, make_room
from quadwatch.domain.devices import Device
from quadwatch.domain.names import parent
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import Row
from quadwatch.domain.times import DAY


class Index(Struct):
    count: int = 0
    free: list[int] = []
    groups: dict[str, int] = {}
    free_groups: list[int] = []
    pieces: Roll = field(default_factory=Roll)


@dataclass(frozen=True)
class Measured:
    features: Array
    outcomes: Array
    related: Array  # what other series say of each reading, with the fields of RELATED


class Bank(Part[Index]):
    name = "numeric"
    state_type = Index

    def __init__(self) -> None:
        self.state = Index()
        self.series = np.zeros(64, SERIES)
        self.groups = np.zeros(64, GROUP)
        self.pieces = Pieces(self.state.pieces)
        self._group_names: dict[int, str] = {}

    def add(self, device: Device, row: Row) -> int:
        state = self.state
        index = state.free.pop() if state.free else state.count
        state.count = max(state.count, index + 1)
        make_room(self.series, index)
        make_room(self.pieces.sensors, index)
        self._join_groups(index, device.zone, row.attribute)
        (device.commanded if row.message == "command" else device.series)[row.attribute] = index
        return index

    def remove(self, device: Device) -> None:
        indexes = [index for index in (*device.series.values(), *device.commanded.values()) if index >= 0]
        for index in indexes:
            self._leave_groups(index)
            self.pieces.remove(index)
        self.series[indexes] = np.zeros(1, SERIES)
        self.state.free += indexes

    def relearn(self, index: int) -> None:
        """The kernel takes its next reading for its first."""
        self.series[index]["count"] = 0

    def move(self, device: Device) -> None:
        """Give its series the peers of its present zone."""
        for attribute, index in (*device.series.items(), *device.commanded.items()):
            if index >= 0:
                self._leave_groups(index)
                self._join_groups(index, device.zone, attribute)

    def describe(self, indexes: int | Array, role: int, may_count: bool) -> None:
        self.series["role"][indexes], self.series["never_counts"][indexes] = role, not may_count

    def shift_hours(self, hours: int) -> None:
        """The site's clock has been set forward by this much, and its habits have stayed where they were."""
        series = self.series[: self.state.count]
        for name in ("hour_mean", "hour_spread", "hour_days"):
            series[name] = np.roll(series[name].reshape(len(series), 3, 24), hours, 2).reshape(len(series), SLOTS)
        for name in ("value_bands", "move_bands"):
            series[name] = np.roll(series[name], hours, 1)
        series["slot_count"], series["last_hour"] = 0, (series["last_hour"] + hours % 24) % 24

    def measure(self, readings: Array, ends: Array, states: Array) -> Measured:
        """`ends` has the place after each message's last reading, and `states` the state of each one's equipment."""
        return self._compare(readings, ends, states, *measure(self.series, readings))

    def measure_nothing(self) -> Measured:
        """This compiles the kernels, or loads them."""
        compile_own_kernel()
        return self.compare_nothing()

    def compare_nothing(self) -> Measured:
        """Likewise, but only those that hold one series against others."""
        return self._compare(np.zeros(0, READING), np.zeros(0, np.int64), np.zeros(0), *blank(0))

    def _compare(self, readings: Array, ends: Array, states: Array, features: Array, outcomes: Array) -> Measured:
        related = np.zeros((len(readings), len(RELATED)), np.float32)
        add_peers(self.series, self.groups, readings, outcomes, related)
        related[:, JOINT], related[:, STATE] = readings["joint"], states
        pieces = self.pieces
        predict(pieces.sensors, pieces.records, pieces.covariances, readings, ends, features, outcomes, related)
        _relate(features, outcomes, related)
        return Measured(features, outcomes, related)

    def learning(self) -> Array:
        """For each index, whether its series is still learning. So is an index that is not in use."""
        return np.asarray(self.series["stage"][: self.state.count] == LEARNING)

    def trainable(self, since: float) -> Array:
        """The indexes of the mature, measured series that have been heard since then."""
        series = self.series
        return np.flatnonzero((series["role"] == MEASURED) & (series["stage"] == MATURE) & (series["time"] > since))

    def first_time(self, index: int) -> float:
        return float(self.series[index]["first"])

    def last_value(self, index: int) -> float:
        return float(self.series[index]["raw"])

    def is_counter(self, index: int) -> bool:
        return bool(self.series[index]["is_counter"])

    def rate(self, index: int) -> float | None:
        """A counter's latest increase per hour."""
        series = self.series[index]
        return float(series["origin"] + series["value"]) if series["is_counter"] else None

    def ready_at(self, index: int) -> float | None:
        """When a series that is still learning should be ready, at its present pace."""
        series = self.series[index]
        if series["stage"] != LEARNING:
            return None
        pace, count = float(series["gap"]) or DAY, int(series["count"])
        by_count, by_age = series["time"] + (READY_READINGS - count) * pace, series["born"] + MATURE_DAYS * DAY
        return float(min(by_count, max(by_age, series["time"] + (LEAST_READINGS - count) * pace)))

    def _join_groups(self, index: int, zone: str, attribute: str) -> None:
        series = self.series[index]
        series["zone"], series["peer_group"] = self._join(zone), self._join(f"{parent(zone)} {attribute}")
        series["site_group"] = self._join(f"# {attribute}") + 1
        series["own_weight"] = series["own_shift"] = series["own_unrest"] = 0.0

    def _leave_groups(self, index: int) -> None:
        zone, peers, site = (int(self.series[index][name]) for name in ("zone", "peer_group", "site_group"))
        for group in (zone, peers, site - 1) if site else (zone, peers):
            self.groups[group]["members"] -= 1
            if not self.groups[group]["members"]:
                self.groups[group] = np.zeros(1, GROUP)[0]
                del self.state.groups[self._group_names.pop(group)]
                self.state.free_groups.append(group)

    def _join(self, name: str) -> int:
        state = self.state
        if name not in state.groups:
            group = state.groups[name] = state.free_groups.pop() if state.free_groups else len(state.groups)
            self._group_names[group] = name
            make_room(self.groups, group)
        self.groups[state.groups[name]]["members"] += 1
        return state.groups[name]

    def load(self, data: bytes) -> None:
        super().load(data)
        self.pieces = Pieces(self.state.pieces)
        self._group_names = {group: name for name, group in self.state.groups.items()}

    def adopt(self, name: str, stored: Array) -> None:
        """Fill an array from one that had other fields. A new field starts at 0."""
        target = self.arrays()[name]
        for each in set(target.dtype.names or ()).intersection(stored.dtype.names or ()):
            target[each] = stored[each]
        if "covariance" in (stored.dtype.names or ()):
            self.pieces.adopt_covariances(stored["covariance"])

    def arrays(self) -> dict[str, Array]:
        """What a checkpoint holds beside `state`. After `load` they have their stored sizes, ready to be filled."""
        state = self.state
        group_count = len(state.groups) + len(state.free_groups)
        make_room(self.series, state.count)
        make_room(self.groups, group_count)
        make_room(self.pieces.sensors, state.count)
        make_room(self.pieces.records, state.pieces.count)
        make_room(self.pieces.covariances, state.pieces.cells)
        return {
            "series": self.series[: state.count],
            "groups": self.groups[:group_count],
            "sensors": self.pieces.sensors[: state.count],
            "pieces": self.pieces.records[: state.pieces.count],
            "covariances": self.pieces.covariances[: state.pieces.cells],
        }


def compile_own_kernel() -> None:
    """The one that holds each series against its own past. It takes about as long as all the others."""
    measure(np.zeros(0, SERIES), np.zeros(0, READING))


def measure_alone(history: Array, may_count: bool = True) -> tuple[Array, Array]:
    """The features and outcomes of one series' stored readings, learned from the first of them on."""
    readings = np.zeros(len(history), READING)
    for name in ("time", "slot", "value"):
        readings[name] = history[name]
    series = np.zeros(1, SERIES)
    series["never_counts"] = not may_count
    features, outcomes = measure(series, readings)
    _relate(features, outcomes, np.column_stack([history[name] for name in RELATED]))
    return features, outcomes


def _relate(features: Array, outcomes: Array, related: Array) -> None:
    features[:, feature.PEERS] = related[:, PEERS] * np.sign(outcomes["shift"])
    features[:, feature.NEIGHBOURS], features[:, feature.JOINT] = related[:, NEIGHBOURS], related[:, JOINT]
    tolerance = features[:, feature.TOLERANCE] = related[:, TOLERANCE]
    beyond = np.abs(related[:, MISFIT]) - tolerance
    features[:, feature.UNEXPLAINED] = np.where(tolerance > 0, beyond, features[:, feature.HOUR_EXCESS])
    features[:, feature.IS_IDLE] = related[:, STATE] == IDLE
