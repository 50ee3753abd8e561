"""Runs the physical checks, each at its own pace: on every message, hour or day.

Most readings are far from any limit. So each series has a calm range, and numbers are screened against those in
bulk; only a series that has left its range, or is in trouble, is followed reading by reading. Hours and days are
summed in arrays. A number's series is known by its index in the numeric bank.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from math import inf

import numpy as np
from msgspec import Struct, field

from quadwatch.detect.contract import Detector, Result, Results, Site
from quadwatch.detect.numeric.records import BROKEN
from quadwatch.detect.physical import comfort, harm, periods, plausibility, sensors, switches, waste
from quadwatch.detect.physical.checks import Check, Review
from quadwatch.detect.physical.periods import DAY_ROWS, HOUR_ROWS, Period
from quadwatch.detect.physical.subject import Notes, Subject
from quadwatch.domain.arrays import Array
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.meanings import Meaning, Relation
from quadwatch.domain.times import HOUR
from quadwatch.inventory.inventory import Owned
from quadwatch.methods.packing import pack, unpack
from quadwatch.settings.harm import harms

HOURLY = (comfort.SET_POINT, comfort.POSITION, waste.WATER, waste.EMPTY_ROOM, waste.RUNNING_ON)
DAILY = (sensors.CO2_FLOOR, waste.EMPTY_ROOM_DAY, waste.METER)
_CODES = np.array(sorted(plausibility.CODES | plausibility.PROBE_CODES))
Name = tuple[str, str]  # a device and an attribute


class Memory(Struct):
    notes: dict[Name, Notes] = {}  # of the series that have any
    numbers: np.ndarray = field(default_factory=lambda: periods.empty(0))
    flags: dict[Name, list[float]] = {}  # a switch's present hour: its lowest, highest and latest level
    followed: set[int] = set()  # series to follow even inside their calm range
    looks: dict[Name, float] = {}  # when to hold a status against its command, if no message comes first


class Physical(Detector[Memory]):
    name, state_type = "physical", Memory

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.limits = lru_cache(1024)(partial(harm.limits_of, harms=harms(site.settings.harm)))
        self._names: list[Name | None] = []  # by index
        self._calm = np.zeros((2, 0))
        self._owners, self._is_room = np.zeros(0, np.int64), np.zeros(0, np.bool_)  # its device's id; is it room air
        self._checked: dict[Name, tuple[Subject, list[Check], list[Check]]] = {}  # with their hourly and daily checks
        self._switches: dict[int, dict[str, Subject]] = {}  # by device, and attribute
        self._sizes: dict[int, int] = {}  # how many series each device had when it was last looked at
        self._is_set_up = False

    def dump(self) -> bytes:
        return pack(self.state)

    def load(self, data: bytes) -> None:
        self.state, self._is_set_up = unpack(data, Memory), False

    def observe(self, entry: Entry, device: Device) -> Results:
        if self._sizes.get(device.id) != len(device.series):
            self._find_switches(device)
        return list(self._follow_switches(entry, own)) if (own := self._switches.get(device.id)) else None

    def tick(self, now: float) -> Results:
        if not (looks := self.state.looks):
            return None
        due = [name for name, time in looks.items() if time <= now]
        self.state.looks = {name: time for name, time in looks.items() if time > now}
        return [each for name in due for each in self._follow_command(self._subject(name, with_notes=True), now) or ()]

    def screen(self, readings: Array) -> list[tuple[int, Result]]:
        """Mark the broken ones among these numeric readings. Each result comes with the place of its reading."""
        self.set_up()
        series, values, state = readings["series"].astype(np.int64), readings["value"], self.state
        is_code = _CODES[np.searchsorted(_CODES[:-1], values)] == values
        is_out = is_code | (values < self._calm[0, series]) | (values > self._calm[1, series])
        found: list[tuple[int, Result]] = []
        if followed := state.followed.union(series[is_out].tolist()):
            last_good: dict[int, float] = {}
            for place in np.flatnonzero(np.isin(series, list(followed))).tolist():
                found += ((place, result) for result in self._follow(readings[place], last_good))
            is_good = readings["slot"] != BROKEN
            np.add.at(state.numbers[periods.ABSENT_HOURS], series[~is_good], -inf)  # it is there, though broken
            series, values = series[is_good], values[is_good]
        periods.add(state.numbers, series, values)
        return found

    def review(self, now: float) -> list[Result]:
        """On the hour, once all readings have been screened."""
        self.set_up()
        table = self.state.numbers
        periods.end_hour(table)
        found = [*self._find_dead_sensors(now), *self._run_checks(HOUR_ROWS, now)]
        periods.restart(table, HOUR_ROWS)
        if self.site.calendar.slot(now) % 24 < 1:
            found += self._run_checks(DAY_ROWS, now)
            periods.restart(table, DAY_ROWS)
        for flag in self.state.flags.values():
            flag[:2] = flag[2], flag[2]
        return found

    def recognise(self, device: Device, attribute: str) -> Iterator[Result]:
        name, self._sizes[device.id] = (device.name, attribute), -1
        subject, before = self._subject(name), self._checked.pop(name, None)
        self._know(subject.meaning, [(device, attribute)])
        if before and before[0].meaning != subject.meaning and subject.meaning.quantity != before[0].meaning.quantity:
            for kind in subject.notes.open:
                yield from subject.well(kind, ending=Ending.UNWATCHED)

    def forget(self, device: Device) -> None:
        for attribute in device.series:
            for table in (self.state.notes, self.state.flags, self.state.looks, self._checked):
                table.pop((device.name, attribute), None)
        for index in (*device.series.values(), *device.commanded.values()):
            if 0 <= index < len(self._names):
                self._names[index], self.state.numbers[:, index : index + 1] = None, periods.empty(1)
                self._calm[:, index] = -inf, inf
                self.state.followed.discard(index)
        self._switches.pop(device.id, None)
        self._sizes.pop(device.id, None)

    def resume(self, condition: Condition) -> None:
        cause, device = condition.cause, self.site.devices.get(condition.cause.subject)
        if (
            device
            and condition.evidence
            and condition.evidence[0].detector == self.name
            and cause.subject
            and not cause.variant
        ):
            notes = self.state.notes.setdefault((device.name, cause.detail), Notes())
            if cause.trouble not in notes.open:
                notes.open += (cause.trouble,)
                self.state.followed.add(device.series.get(cause.detail, -1))

    def admit(self, device: Device, attribute: str, index: int) -> None:
        """A series has had its first number."""
        self.make_room(index)
        self._sizes[device.id] = -1
        self._know(self.site.inventory.meaning(device.name, attribute), [(device, attribute)])

    def make_room(self, index: int) -> None:
        if index >= len(self._names):
            more = index + index // 8 + 16 - len(self._names)
            self._names += [None] * more
            self._owners, self._is_room = np.pad(self._owners, (0, more)), np.pad(self._is_room, (0, more))
            self._calm = np.hstack([self._calm, np.repeat([[-inf], [inf]], more, axis=1)])
        if (more := len(self._names) - self.state.numbers.shape[1]) > 0:
            self.state.numbers = np.hstack([self.state.numbers, periods.empty(more)])

    def set_up(self, by_meaning: Mapping[Meaning, list[Owned]] | None = None) -> None:
        """All but the state follows from the inventory."""
        if not self._is_set_up:
            self._is_set_up = True
            for meaning, series in (by_meaning or self.site.inventory.by_meaning()).items():
                self._know(meaning, series)
            for device in self.site.devices.values():
                self.make_room(max(device.commanded.values(), default=0))

    def _subject(self, name: Name, with_notes: bool = False) -> Subject:
        notes = self.state.notes.setdefault(name, Notes()) if with_notes else self.state.notes.get(name) or Notes()
        return Subject(self.site, self.site.devices[name[0]], name[1], self.site.inventory.meaning(*name), notes)

    def _know(self, meaning: Meaning, series: list[Owned]) -> None:
        indexes = [device.series.get(attribute, -1) for device, attribute in series]
        self.make_room(max(indexes))
        for (device, attribute), index in zip(series, indexes, strict=True):
            if index >= 0:
                self._names[index], self._owners[index] = (device.name, attribute), device.id
        indexes = [index for index in indexes if index >= 0]
        chosen = indexes[0] if len(indexes) == 1 else np.array(indexes, int)
        self._calm[0, chosen], self._calm[1, chosen] = self._calm_range(meaning, None)
        self._is_room[chosen] = comfort.is_room_air(meaning)
        checks, is_relative = _checks_of(meaning), any(limit.harm.is_relative for limit in self.limits(meaning))
        for device, attribute in series if is_relative or any(checks) else ():
            name = device.name, attribute
            hourly, daily = self._with_partners(checks[0], name), self._with_partners(checks[1], name)
            if hourly or daily or is_relative:
                subject = self._subject(name, with_notes=True)
                self._checked[name] = subject, hourly, daily
                if is_relative and (index := device.series.get(attribute, -1)) >= 0:
                    self._calm[:, index] = self._calm_range(meaning, subject)

    def _with_partners(self, checks: list[Check], name: Name) -> list[Check]:
        partner = partial(self.site.inventory.partner, *name)
        return [check for check in checks if not check.needs or any(map(partner, check.needs))]

    def _calm_range(self, meaning: Meaning, subject: Subject | None) -> tuple[float, float]:
        """With no subject, it leaves out the limits that depend on what a series has learned."""
        low, high = plausibility.possible(meaning)
        for limit in self.limits(meaning):
            bound = limit.bound(subject) if subject else None if limit.harm.is_relative else limit.limit
            if bound is not None:
                low, high = (low, min(high, bound)) if limit.harm.side > 0 else (max(low, bound), high)
        return low, high

    def _follow(self, reading: np.void, last_good: dict[int, float]) -> Iterator[Result]:
        index, value, time = int(reading["series"]), float(reading["value"]), float(reading["time"])
        if (name := self._names[index]) is None:  # a commanded value
            return
        subject = self._subject(name)
        broken = plausibility.is_broken(
            subject.meaning, value, last_good.get(index, self.state.numbers[periods.LAST, index])
        )
        is_out = broken or not self._calm[0, index] <= value <= self._calm[1, index]
        if is_out or index in self.state.followed:
            self.state.notes[name] = subject.notes
            yield from plausibility.follow(subject, value, time, broken)
            yield from () if broken else harm.follow(subject, self.limits(subject.meaning), value, time)
        if broken:
            reading["slot"] = BROKEN
        else:
            last_good[index] = value
        if is_out or any(kind not in _ADVISORY for kind in subject.notes.open):
            self.state.followed.add(index)
        else:
            self.state.followed.discard(index)

    def _find_switches(self, device: Device) -> None:
        self.set_up()
        self._sizes[device.id], meanings = len(device.series), self.site.inventory.meanings(device)
        names = [name for name, index in device.series.items() if _is_switch(name, meanings[name], index < 0)]
        self._switches[device.id] = {name: self._subject((device.name, name), with_notes=True) for name in names}
        if not names:
            del self._switches[device.id]

    def _follow_switches(self, entry: Entry, own: dict[str, Subject]) -> Iterator[Result]:
        flags, is_repeat = self.state.flags, entry.rows[0].message != "command"
        for row in entry.rows:
            if row.message != "command" and (subject := own.get(row.attribute)):
                if subject.meaning.quantity == "battery":
                    yield from switches.battery(subject, row.value, entry.time)
                if (level := switches.level(row.value)) is not None:
                    low, high, last = flags.get((entry.device, row.attribute)) or (level, level, None)
                    if level != last:
                        is_repeat = False
                        flags[entry.device, row.attribute] = [min(low, level), max(high, level), level]
        for attribute, status in own.items():
            if (found := self._follow_command(status, entry.time)) is not None:
                yield from found
                self.state.looks.pop((entry.device, attribute), None)
                if time := switches.next_look(status, is_repeat):
                    self.state.looks[entry.device, attribute] = time

    def _follow_command(self, status: Subject, now: float) -> list[Result] | None:
        """None if it has no command."""
        flags, name = self.state.flags, (status.device.name, status.attribute)
        command = status.meaning.quantity != "position" and self.site.inventory.partner(*name, "command")
        if command and (seen := flags.get(name)) and (asked := flags.get(command)):
            return list(switches.follow_command(status, self._subject(command), seen[2] > 0, asked[2] > 0, now))
        return None

    def _period(self, subject: Subject, rows: range) -> Period | None:
        if 0 <= (index := subject.device.series.get(subject.attribute, -1)) < len(self._names):
            period = periods.read(self.state.numbers, index, rows)
            return period if period.last == period.last else None
        flag = self.state.flags.get((subject.device.name, subject.attribute))
        return Period(1.0, flag[2], flag[0], flag[1], flag[2], flag[2]) if flag else None

    def _run_checks(self, rows: range, now: float) -> Iterator[Result]:
        def partner(subject: Subject, relation: Relation) -> tuple[Subject, Period] | None:
            name = self.site.inventory.partner(subject.device.name, subject.attribute, relation)
            other = self._subject(name) if name and name[0] in self.site.devices else None
            return (other, period) if other and (period := self._period(other, rows)) else None

        review, is_day = Review(now, partner), rows is DAY_ROWS
        for name in sorted(self._checked):
            subject, hourly, daily = self._checked[name]
            relative = [limit for limit in self.limits(subject.meaning) if limit.harm.is_relative]
            checks = daily if is_day else hourly
            if (checks or relative) and (period := self._period(subject, rows)) and period.readings:
                for check in checks:
                    yield from check.see(subject, period, review)
                for limit in relative:
                    harm.learn(subject, limit, period, is_day)
                    self._calm[:, subject.device.series[subject.attribute]] = self._calm_range(subject.meaning, subject)
        if is_day:
            rooms = filter(None, (self._names[index] for index in np.flatnonzero(self._is_room).tolist()))
            days = ((room, self._period(room, rows)) for room in (self._subject(name, True) for name in rooms))
            yield from comfort.compare_rooms(((room, day) for room, day in days if day and day.readings), now)

    def _find_dead_sensors(self, now: float) -> Iterator[Result]:
        table = self.state.numbers[:, : len(self._names)]
        steady, absent, still = table[periods.STEADY_HOURS], table[periods.ABSENT_HOURS], table[periods.STILL_HOURS]
        is_heard = (table[periods.COUNT] > 0) | (absent < 0)
        steady += is_heard
        absent[is_heard] = 0
        unheard = np.flatnonzero(~is_heard & (steady > 0))
        if len(unheard):
            speaking = [device.id for device in self.site.devices.values() if device.last_seen > now - HOUR]
            unheard = unheard[np.isin(self._owners[unheard], speaking)]
        for index in unheard.tolist():
            if name := self._names[index]:
                absent[index] += 1
                if steady[index] < sensors.STEADY_AFTER_HOURS:
                    steady[index] = 0
                elif (
                    absent[index] >= sensors.MISSING_AFTER_HOURS
                    and self.site.inventory.meaning(*name).role == "measured"
                ):
                    yield from sensors.missing(self._subject(name, with_notes=True), absent[index].item(), now)
        for index in np.flatnonzero(is_heard & (still >= sensors.STILL_FOR_HOURS) & (still % 24 == 0)).tolist():
            if (name := self._names[index]) and sensors.moves_by_nature(self.site.inventory.meaning(*name)):
                yield from sensors.never_moved(
                    self._subject(name, True), table[periods.LAST, index].item(), still[index].item()
                )
        for name, notes in [item for item in self.state.notes.items() if item[1].open]:
            if 0 <= (index := self.site.devices[name[0]].series.get(name[1], -1)) < len(still) and is_heard[index]:
                notes.numbers.pop("missing", None)
                yield from self._subject(name).well(Kind.MISSING)
                yield from self._subject(name).well(Kind.STUCK) if still[index] < 0 else ()


@lru_cache(1024)
def _checks_of(meaning: Meaning) -> tuple[list[Check], ...]:
    """The hourly and the daily ones."""
    return tuple([check for check in checks if check.applies(meaning)] for checks in (HOURLY, DAILY))


@lru_cache(4096)
def _is_switch(attribute: str, meaning: Meaning, has_no_number: bool) -> bool:
    is_in_words = has_no_number and meaning.quantity == "battery"
    return is_in_words or switches.is_switch(meaning)


_ADVISORY = frozenset((Kind.WASTE, Kind.SET_POINT_MISSED, Kind.UNLIKE_PEERS, Kind.OFFSET, Kind.MISSING, Kind.STUCK))
