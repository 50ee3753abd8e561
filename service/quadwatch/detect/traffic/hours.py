"""Messages, commands or switching on at an hour when the device is always still."""

from collections.abc import Iterator

from msgspec import Struct, field

from quadwatch.detect.contract import PerDevice, Result, Results, report
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Evidence
from quadwatch.domain.kinds import Kind
from quadwatch.domain.rows import Row
from quadwatch.domain.times import DAY, HOUR

LEAST_DAYS, LEAST_ACTIVE_HOURS = 7, 40  # fewer, and the device is too rarely used to have habits
NEARBY = 2  # hours either side that must be still too
_COMMANDS = "\0commands"  # beside attribute names


class Habit(Struct, array_like=True, gc=False):
    hour: int = 0  # the last one with activity, counted from the epoch
    days: bytearray = field(default_factory=lambda: bytearray(24))  # with activity, by local hour
    is_on: bool = False


class Habits(Habit, array_like=True, gc=False):
    """That of the device's messages, and those of its commands and switches if it has any."""

    others: dict[str, Habit] | None = None

    def of(self, name: str) -> Habit:
        self.others = self.others or {}
        return self.others.get(name) or self.others.setdefault(name, Habit())


class Hours(PerDevice[Habits]):
    name = "hours"
    state_type = dict[int, Habits]
    sees_routine = False

    def observe(self, entry: Entry, device: Device) -> Results:
        habits = self.state.get(device.id)
        if habits is None:
            habits = self.state[device.id] = Habits()
        found: list[Result]
        hour, found = int(entry.time // HOUR), []
        for row in entry.rows:
            if row.message == "command":
                found += self._active(entry, device, habits.of(_COMMANDS), f"the command {row.attribute}", row)
            elif type(row.value) is bool and row.attribute != "online":
                habit = habits.of(row.attribute)
                if row.value and not habit.is_on:
                    found += self._active(entry, device, habit, f"{row.attribute} turned on", row)
                habit.is_on = row.value
        if habits.hour != hour and not self._is_reading(entry):
            found += self._active(entry, device, habits, "a message", entry.rows[0])
        return found

    def _is_reading(self, entry: Entry) -> bool:
        """A sensor that reports changes may do so at any hour: it is the number that must be judged."""
        return type(entry.rows[0].value) in (int, float) and entry.rows[0].message == "data"

    def shift_hours(self, hours: int) -> None:
        for habits in self.state.values():
            for habit in (habits, *(habits.others or {}).values()):
                habit.days = habit.days[-hours % 24 :] + habit.days[: -hours % 24]

    def _active(self, entry: Entry, device: Device, habit: Habit, what: str, row: Row) -> Iterator[Result]:
        if habit.hour == (hour := int(entry.time // HOUR)):
            return
        habit.hour = hour
        time = min(row.timestamp, entry.time)  # a late delivery is not late activity
        local, days = int(self.site.calendar.slot(time)) % 24, habit.days
        # One stray day does not make a habit.
        nearby = sum(
            max(0, days[(local + step) % 24] - 1) + (days[(local + step) % 24] > 0) / 4
            for step in range(-NEARBY, NEARBY + 1)
        )
        has_habits = entry.time - device.first_seen >= LEAST_DAYS * DAY and sum(days) >= LEAST_ACTIVE_HOURS
        if has_habits and nearby * 200 <= min(sum(days), 150):
            usual = [h for h in range(24) if days[h] > 1]
            expected = (
                f"between {usual[0]:02}:00 and {usual[-1] + 1:02}:00"
                if usual and not usual[0] <= local <= usual[-1]
                else "only at other hours"
            )
            evidence = Evidence(self.name, device.name, row.attribute, row.value, note=f"usual: {expected}")
            text = f"{what} at {self.site.calendar.clock(time)}, expected {expected}. Check who or what caused it."
            yield from report(self.site, entry, Kind.ODD_HOUR, "medium", text, evidence, row)
        days[local] += 1
        if days[local] > 100:
            habit.days = bytearray(count // 2 for count in days)
