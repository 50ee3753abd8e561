"""A room's virtual sensor: its latest readings, and the labelled moments that it remembers."""

from collections import Counter
from collections.abc import Callable, Collection
from math import exp, nan

import numpy as np
from msgspec import Struct

from quadwatch.detect.labels.trees import class_shares
from quadwatch.domain.arrays import Array
from quadwatch.domain.times import DAY, HOUR

MAX_CHANNELS = 24
MAX_EXAMPLES = 600
MAX_ACTIVITIES = 16
READY_EXAMPLES, READY_SPAN = 20, DAY
BASELINE_TIME = 12 * HOUR
SHRINKAGE = 0.1
FARTHEST = 4.0  # standard deviations; one broken sensor must not decide
QUIET_REACH = 3  # hours either side: a late evening is not as quiet as the night
MOVED = 0.3  # of a channel's usual distance from its baseline
# The hour is there twice, so that trees try it more often.
_HOUR, _HOUR_AGAIN, _DAY_OFF, _TIME, _CLOCK_FEATURES = range(5)  # each channel's value and lift follow


class Channel(Struct, array_like=True, gc=False):
    """One attribute of one device."""

    column: int
    value: float
    baseline: float
    spread: float = 0.0
    at_last_guess: float = 0.0


class Example(Struct, array_like=True, gc=False):
    time: float
    principal: str
    voice: str  # whose share of the memory it takes
    released_by: str = ""  # the incident whose verdict found it honest


class Sensor(Struct):
    channels: dict[str, dict[str, Channel]] = {}  # by device and attribute
    width: int = 0  # columns given to channels
    spare_columns: list[int] = []
    smoothed_at: float = 0.0
    activities: list[str] = []
    examples: list[Example] = []
    table: bytes = b""  # float32, one column an example; the rows are its activity, its weight and its features

    @property
    def is_ready(self) -> bool:
        return len(self.examples) >= READY_EXAMPLES and len(self.activities) > 1 and self.spans(READY_SPAN)

    @property
    def has_room(self) -> bool:
        return self.width - len(self.spare_columns) < MAX_CHANNELS

    def spans(self, seconds: float) -> bool:
        return any(example.time - self.examples[0].time >= seconds for example in reversed(self.examples))

    def add_channel(self, device: str, attribute: str, value: float) -> dict[str, Channel]:
        """Returns the device's channels."""
        if not self.spare_columns:
            self.table += np.full((2, len(self.examples)), nan, np.float32).tobytes()
            self.spare_columns.append(self.width)
            self.width += 1
        self.channels.setdefault(device, {})[attribute] = Channel(self.spare_columns.pop(), value, value)
        return self.channels[device]

    def drop_device(self, device: str) -> None:
        for channel in self.channels.pop(device, {}).values():
            table, first = self._table().copy(), 2 + _CLOCK_FEATURES + 2 * channel.column
            table[first : first + 2] = nan
            self.table = table.tobytes()
            self.spare_columns.append(channel.column)

    def smooth(self, now: float) -> bool:
        """Bring the baselines up to date, and say whether a reading has moved since the last guess."""
        step, moved = 1 - exp(-min(now - self.smoothed_at, HOUR) / BASELINE_TIME), False
        self.smoothed_at = now
        for channels in self.channels.values():
            for channel in channels.values():
                offset = channel.value - channel.baseline
                channel.baseline += step * offset
                channel.spread += step / 4 * (abs(offset) - channel.spread)
                moved = moved or abs(channel.value - channel.at_last_guess) > MOVED * channel.spread
        return moved

    def note_guess(self) -> None:
        for channels in self.channels.values():
            for channel in channels.values():
                channel.at_last_guess = channel.value

    def moment(self, now: float, slot: float) -> Array:
        """The features of the present. `slot` is the calendar's."""
        features = [slot % 24, slot % 24, slot >= 24, now / DAY] + [nan] * (2 * self.width)
        for channels in self.channels.values():
            for channel in channels.values():
                first = _CLOCK_FEATURES + 2 * channel.column
                features[first : first + 2] = channel.value, channel.value - channel.baseline
        return np.array(features).clip(-1e30, 1e30).astype(np.float32)

    def belief(self, moment: Array, trees: int, evenly: bool = False, caution: float = 1.0) -> dict[str, float]:
        """How likely each known activity is. `evenly` takes back half of a common activity's lead."""
        table = self._table()
        classes, weights = table[0].astype(np.int64), table[1].copy()
        if evenly:
            weights *= np.sqrt(len(classes) / len(self.activities) / (np.bincount(classes) + 10))[classes]
        shares = class_shares(table[2:], classes, weights, moment, trees, caution)
        return dict(zip(self.activities, shares.tolist(), strict=True))

    def count(self, activity: str) -> int:
        return int(np.count_nonzero(self._is(activity)))

    def similarity(self, moment: Array) -> dict[str, float]:
        """Linear discriminant analysis of the readings alone, with 1 for the likeliest activity.

        Unlike trees it reaches beyond what it has seen, and it gives a rare activity the same chance as a common one.
        """
        examples, now = self._standardised(moment)
        members = self._members()
        centres = members @ examples / members.sum(axis=1, keepdims=True)
        scatter = examples - members.T @ centres
        spread = scatter.T @ scatter / len(scatter) + SHRINKAGE * np.eye(len(now))
        distances = ((now - centres) * np.linalg.solve(spread, (now - centres).T).T).sum(axis=1)
        return dict(zip(self.activities, np.exp((distances.min() - distances) / 2).tolist(), strict=True))

    def stillest_activity(self, moment: Array) -> str:
        """The word for an empty room: the one used at hours with few labels, and when readings are low."""
        members, hours = self._members(), self._table()[2 + _HOUR].astype(int)
        by_hour = np.bincount(hours, minlength=24)
        around = sum(np.roll(by_hour, step) for step in range(-QUIET_REACH, QUIET_REACH + 1))
        quietness = 1 / (np.asarray(around)[hours] + 1.0) ** 2
        levels = members @ self._standardised(moment)[0] / members.sum(axis=1, keepdims=True)
        stillness = members @ quietness / quietness.sum() - levels.sum(axis=1) / max(levels.shape[1], 1)
        stillness -= members.mean(axis=1) / 2  # the commonest word has some of every hour
        return self.activities[int(stillness.argmax())]

    def use_around(self, moment: Array, hours: float, vacant: Collection[str]) -> tuple[int, int]:
        """Examples of the room in use: near this time of day, and in all."""
        in_use = np.array([name not in vacant for name in self.activities]) @ self._members() > 0
        return int(np.count_nonzero(in_use & self._near(moment, hours))), int(np.count_nonzero(in_use))

    def last_time(self, activity: str) -> float:
        found = np.flatnonzero(self._is(activity))
        return self.examples[found[-1]].time if len(found) else 0.0

    def is_strange(self, moment: Array, hours: float) -> bool:
        """Whether the readings are far from every example's. It takes less at a time of day that has no example."""
        examples, now = self._standardised(moment)
        margin = 4.0 if self._near(moment, hours).any() else 1.0
        some = examples[:: len(examples) // 20 + 1]
        usual = np.partition(((some[:, None] - examples) ** 2).sum(axis=2), 1, axis=1)[:, 1]
        return bool(((examples - now) ** 2).sum(axis=1).min() > margin * np.quantile(usual, 0.9) + 0.1)

    def learn(self, example: Example, activity: str, weight: float, moment: Array) -> None:
        if activity not in self.activities:
            if len(self.activities) == MAX_ACTIVITIES:
                self._keep(~self._is(min(self.activities, key=self.count)))
            self.activities.append(activity)
        column = np.full(len(self._table()), nan, np.float32)  # the moment may be from before a channel was added
        column[: 2 + len(moment)] = self.activities.index(activity), weight, *moment
        self.table = np.column_stack([self._table(), column]).tobytes()
        self.examples.append(example)
        if len(self.examples) > MAX_EXAMPLES:
            self._make_room()

    def unlearn(self, is_unwanted: Callable[[Example], bool]) -> bool:
        kept = [not is_unwanted(example) for example in self.examples]
        if not all(kept):
            self._keep(np.array(kept))
        return not all(kept)

    def _make_room(self) -> None:
        """Drop the oldest of whoever says one thing most, so that rare activities and quiet authors are remembered."""
        sayings = list(zip([example.voice for example in self.examples], self._table()[0].tolist(), strict=True))
        self._keep(np.arange(len(sayings)) != sayings.index(Counter(sayings).most_common(1)[0][0]))

    def _keep(self, kept: Array) -> None:
        table = self._table()[:, kept]
        left, table[0] = np.unique(table[0], return_inverse=True)
        self.activities = [self.activities[int(index)] for index in left]
        self.examples = [example for example, stays in zip(self.examples, kept.tolist(), strict=True) if stays]
        self.table = table.tobytes()

    def _standardised(self, moment: Array) -> tuple[Array, Array]:
        """The readings of the examples, one a row, and of the moment. What is unknown counts as average."""
        examples, now = self._table()[2 + _CLOCK_FEATURES :].T.astype(float), moment[_CLOCK_FEATURES:]
        known = ~np.isnan(examples) & ~np.isnan(now)
        counts = np.maximum(known.sum(axis=0), 1)
        mean = np.where(known, examples, 0).sum(axis=0) / counts
        examples = np.where(known, examples - mean, 0)
        spread = np.sqrt((examples**2).sum(axis=0) / counts)
        used = spread > 0
        return examples[:, used] / spread[used], ((now - mean)[used] / spread[used]).clip(-FARTHEST, FARTHEST)

    def _near(self, moment: Array, hours: float) -> Array:
        apart = np.abs(self._table()[2 + _HOUR] - moment[_HOUR])
        return np.asarray(np.minimum(apart, 24 - apart) <= hours)

    def _members(self) -> Array:
        """1 where the row's activity is the column's example's."""
        return np.eye(len(self.activities))[:, self._table()[0].astype(int)]

    def _is(self, activity: str) -> Array:
        index = self.activities.index(activity) if activity in self.activities else -1
        return np.asarray(self._table()[0] == index)

    def _table(self) -> Array:
        return np.frombuffer(self.table, np.float32).reshape(2 + _CLOCK_FEATURES + 2 * self.width, len(self.examples))
