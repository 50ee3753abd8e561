"""Follows each alarm from the reading that raises it to the one that clears it.

It sees each message before any other step, so no full table of devices, flood or bug elsewhere can hide one.

A device that only ever sends its alarm never clears it. Its next report after a long quiet is therefore another alarm.

A series whose first readings are numbers that no flag has may be a level that passes 1. Its codes wait until it has
given no such number for a minute.

A retained message may be old, so it is news only if the broker retained something else before. To know that, the
gateway asks the broker again after each change. It is read a moment after it came, when the discovery messages that
say what it means have come too.
"""

from collections.abc import Container, Iterator
from math import inf

from msgspec import Struct

from quadwatch.detect.alarms.vocabulary import (
    Alarm,
    Reading,
    Says,
    is_event,
    maker,
    may_name_an_alarm,
    place_in,
    read_words,
    table,
    with_context,
)
from quadwatch.detect.contract import SCORES, Detector, Result, Site, mark
from quadwatch.domain.commands import EndReplay, ForgetDevice, Restored
from quadwatch.domain.comparisons import UNFOLLOWED, holds
from quadwatch.domain.dangers import CHATTER
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event
from quadwatch.domain.findings import AskRetained, Cause, Evidence, Finding, Recovery
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import DANGERS, PROBLEM, Ending, Kind
from quadwatch.domain.meanings import Series
from quadwatch.domain.names import parent
from quadwatch.domain.rows import Row, Value
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.domain.wording import amount

PAGE_HOLD, TASK_HOLD = 5 * MINUTE, HOUR
ON_CODES = (1, 100, 255)  # how devices write on
# So many different other numbers are a concentration, until so many readings bring none.
LEVEL_FROM, LEVEL_LASTS = 3, 20
# A report is another alarm after this quiet, if that is also so many times the last gap; and always after the longest.
SHORTEST_QUIET, TIMES_LAST_GAP, LONGEST_QUIET = 10 * MINUTE, 2, 6 * HOUR
EVENT_LASTS = DAY
RETAINED_WAIT, ECHO_WITHIN = 2.0, 30.0  # seconds
MAX_PLACES = 50  # of one series' alarms
FORGET_AFTER = 90 * DAY
MAX_WATCHES = 250_000  # past this only a raised alarm is watched, and past twice this each report stands alone
EVIDENCE_FROM = "physical"


class Watch(Struct, omit_defaults=True, gc=False):
    """One series that is an alarm, or may name one."""

    zone: str
    topic: str = ""
    alarm: str | None = None  # that it was at its last reading
    value: Value | None = None
    heard_at: float = 0.0
    gap: float = 0.0  # seconds between its last two reports
    raised: dict[str, float] = {}  # since when, by alarm and any place, as in "smoke zone 3"
    has_cleared: bool = False  # ever
    is_unconfirmed: bool = False  # only a retained message has raised it
    retained: Value | None = None  # what the broker was last seen to retain
    numbers: list[float] = []  # the last different ones that were no code
    codes_since: int = 0  # readings
    stamp: float = 0.0  # the latest time that the device itself has given
    named: str | None = None  # the last alarm that pages of those that its words have named
    rests_at: Value | None = None  # its last all-clear
    is_in_doubt: bool = False  # a test or an unknown word has come since the alarm, which may have ended unseen
    first_on: Value | None = None  # what was said to mean on when it was first heard
    was_level: bool = False  # it has given a concentration, so its other numbers are no codes


class Waiting(Struct, array_like=True, gc=False):
    zone: str
    topic: str
    value: Value
    is_overtaken: bool = False  # by a live message
    stamp: float = 0.0


class Wavering(Struct, array_like=True):
    until: float
    codes: list[Value] = []  # since its last other number, each once


class Memory(Struct):
    watches: dict[Series, Watch] = {}
    waiting: dict[Series, Waiting] = {}  # retained readings
    due: float = inf  # when those are read
    handed_over: list[Series] = []
    wavering: dict[Series, Wavering] = {}


class Alarms(Detector[Memory]):
    name, state_type = "alarms", Memory

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._counted: dict[int, int] = {}  # each device's series when last looked at; negative if one is an alarm

    def check(self, entry: Entry, harmless: Container[str] = ()) -> Iterator[Result]:
        """The `harmless` series are known to be no alarms, unless they speak in words."""
        name, now = entry.device, entry.time
        for row in entry.rows:
            if row.attribute in harmless and type(row.value) is not str:
                continue
            own = self._alarm((name, row.attribute), row.value)
            if row.message == "command" or not (own or self._may_name((name, row.attribute), row.value)):
                continue
            if waiting := self.state.waiting.get(series := (name, row.attribute)):
                waiting.is_overtaken = True
            watch = self.state.watches.get(series) or Watch(entry.zone)
            watch.zone, watch.topic, before = entry.zone, entry.topic, [*watch.raised]
            watch.stamp = max(watch.stamp, row.timestamp * (row.timestamp != now))
            for result in self._follow(series, watch, _in_context(row, entry), own, now):
                if isinstance(result, Finding):
                    mark(row, result.score, result.risk)
                yield result
            if before != [*watch.raised]:
                yield AskRetained(entry.topic)

    def has_none(self, device: Device) -> bool:
        """Whether none of its series may be an alarm, so that its numbers and flags need no look."""
        known = self._counted.get(device.id)
        if known == len(device.series):  # nearly every message ends here
            return True
        if known is None or abs(known) != len(device.series):
            has_any = any(self._may_be_alarm((device.name, attribute)) for attribute in device.series)
            known = self._counted[device.id] = -len(device.series) if has_any else len(device.series)
        return known > 0

    def note_retained(self, entry: Entry) -> None:
        state = self.state
        for row in entry.rows:
            if row.message != "command" and type(row.value) is not float and len(state.waiting) < MAX_WATCHES:
                state.waiting[entry.device, row.attribute] = Waiting(
                    entry.zone,
                    entry.topic,
                    _in_context(row, entry),
                    stamp=row.timestamp * (row.timestamp != entry.time),
                )
                state.due = min(state.due, entry.time + RETAINED_WAIT)

    def read_retained(self, now: float) -> Iterator[Result]:
        state = self.state
        waiting, state.waiting, state.due = state.waiting, {}, inf
        for series, each in waiting.items():
            own, value = self._alarm(series, each.value), each.value
            if own or self._may_name(series, value):
                watch = state.watches.get(series) or Watch(each.zone, each.topic)
                is_later = each.stamp > watch.stamp > 0
                is_echo = value == watch.value and now - watch.heard_at < ECHO_WITHIN and bool(watch.raised)
                is_news = is_later or (value != watch.retained and not is_echo)
                watch.retained, watch.stamp = value, max(watch.stamp, each.stamp)
                if is_news and not each.is_overtaken:
                    if is_later and isinstance(self._read(series, watch, value, own), tuple):
                        yield from _clear(series, watch, Ending.CONTINUED)  # it may have cleared in between, unseen
                    yield from self._follow(series, watch, value, own, now, is_retained=True)

    def tick(self, now: float) -> Iterator[Result]:
        for series in [series for series, each in self.state.wavering.items() if now >= each.until]:
            yield from self._settle(series, now)
        for series, watch in list(self.state.watches.items()) if now % HOUR == 0 else ():
            if watch.raised and now - watch.heard_at >= EVENT_LASTS and is_event(series[1]):
                yield from _clear(series, watch, Ending.NOT_AGAIN)
            elif now - watch.heard_at >= FORGET_AFTER and not watch.raised and watch.retained is None:
                del self.state.watches[series]

    def apply(self, event: Event) -> None:
        watches = self.state.watches
        if isinstance(event, EndReplay | Restored):  # no one has been told of what is raised, or not by this gateway
            for watch in watches.values():
                watch.retained, watch.raised = None, {} if isinstance(event, EndReplay) else watch.raised
        elif isinstance(event, ForgetDevice) and not event.relearn:
            for watch in (watch for (device, _), watch in watches.items() if device == event.device):
                watch.raised = {}

    def forget(self, device: Device) -> None:
        self._counted.pop(device.id, None)

    def hand_over(self, old: Series, new: Series) -> None:
        if watch := self.state.watches.pop(old, None):
            self.state.watches[new] = watch
            self.state.handed_over.append(new)
        if wavering := self.state.wavering.pop(old, None):
            self.state.wavering[new] = wavering

    def recognise(self, device: Device, attribute: str) -> Iterator[Result]:
        """An alarm goes on under a new name, and ends if its series turns out to say something else."""
        self._counted.pop(device.id, None)
        if not (watch := self.state.watches.get(series := (device.name, attribute))):
            if self._alarm(series, True) and not {"+", "#"} & {*device.name, *attribute}:  # what it said went unread
                yield from (AskRetained(device.name), AskRetained(f"{device.name}/{attribute}"))
            return
        if is_renamed := series in self.state.handed_over:
            self.state.handed_over.remove(series)
        own, watch.zone = self._alarm(series, watch.value), device.zone
        reading = Says.NOTHING if watch.value is None else self._read(series, watch, watch.value, own)
        if not (own or self._may_name(series, "")) or (reading is Says.CLEAR and watch.raised):
            yield from _clear(series, watch, Ending.UNWATCHED)
        elif isinstance(reading, tuple) and watch.value is not None:
            new = [key for key in _keys(reading, watch) if key not in watch.raised]
            if new and not is_renamed:
                yield from _clear(series, watch, Ending.CONTINUED)
            watch.raised |= dict.fromkeys(new, watch.heard_at)
            yield from (self._finding(series, watch, alarm) for alarm in (watch.raised if is_renamed else new))

    def resume(self, condition: Condition) -> None:
        cause, piece = condition.cause, condition.evidence[0] if condition.evidence else None
        if cause.kind is Kind.ALARM and piece and piece.high is None:  # a concentration is a rule's
            watch = Watch(condition.zone, value=piece.observed, heard_at=condition.seen_at, has_cleared=True)
            watch = self.state.watches.setdefault(cause.series, watch)
            watch.raised.setdefault(cause.variant or PROBLEM, condition.starts_at)

    def _alarm(self, series: Series, value: Value | None) -> str | None:
        inventory = self.site.inventory
        if (known := maker(*series).alarm) and not inventory.is_stated(*series):
            return known
        return inventory.flag(*series) if isinstance(value, bool | str) else inventory.alarm(*series)

    def _may_be_alarm(self, series: Series) -> bool:
        """Whatever a user says of its role, since that can be taken back with no change of its meaning."""
        inventory = self.site.inventory
        return bool(maker(*series).alarm or inventory.alarm(*series) or inventory.meaning(*series).quantity in DANGERS)

    def _may_name(self, series: Series, value: Value) -> bool:
        return type(value) is str and may_name_an_alarm(series[1]) and not self.site.inventory.is_stated(*series)

    def _follow(
        self, series: Series, watch: Watch, value: Value, own: str | None, now: float, is_retained: bool = False
    ) -> Iterator[Result]:
        if wavering := self.state.wavering.get(series):
            if now < wavering.until and type(value) is not bool and value in (0, *ON_CODES):
                wavering.codes = [*(each for each in wavering.codes if each != value), value]
                return
            if now < wavering.until and not isinstance(value, bool | str):
                wavering.codes = []
            yield from self._settle(series, now)
        watches, watch.alarm = self.state.watches, own
        if not isinstance(value, bool | str):
            _note_number(watch, value)
        if own and not watch.heard_at:
            watch.first_on = self.site.inventory.codes(*series)[0]
        reading = self._read(series, watch, value, own)
        if len(watches) < MAX_WATCHES * (2 if isinstance(reading, tuple) else 1):
            watches[series] = watch
        if reading is Says.NOTHING and not watch.heard_at and watch.numbers[-1:] == [value] and series in watches:
            self.state.wavering[series] = Wavering(now + CHATTER)
        if reading is Says.OTHER and own in DANGERS and not is_event(series[1]):
            reading = _unknown_word(watch, value)
            watch.is_in_doubt = reading is not Says.CLEAR
        watch.is_in_doubt |= reading is Says.TEST
        if reading in (Says.NOTHING, Says.TEST) or (reading is Says.OTHER and is_event(series[1])):
            return
        quiet, last_gap = now - watch.heard_at, watch.gap
        watch.value, watch.heard_at, watch.gap = value, now, quiet if watch.raised else 0.0
        if not isinstance(reading, tuple):
            watch.has_cleared, watch.rests_at, watch.is_in_doubt = True, value, False
            place = place_in(value) if isinstance(value, str) else ""
            is_one = place and all(" " in key for key in watch.raised)
            yield from _clear(series, watch, Ending.RECOVERED, place if is_one and place[-1].isdigit() else None)
            return
        only_raises = is_event(series[1]) or not watch.has_cleared
        is_after_quiet = quiet >= min(max(SHORTEST_QUIET, TIMES_LAST_GAP * last_gap), LONGEST_QUIET)
        is_press = series[1].lower() == "action"  # each is a deed of its own, and its release is never told
        for alarm in _keys(reading, watch):
            is_page = _kind(alarm).risk == "high"
            watch.named = alarm.partition(" ")[0] if is_page and own in (None, PROBLEM) else watch.named
            is_again = (only_raises and is_after_quiet) or ((is_press or watch.is_in_doubt) and quiet >= CHATTER)
            if alarm in watch.raised and is_page and (is_again or is_press) and not is_retained:
                del watch.raised[alarm]
                yield Recovery(_cause(series, alarm), ending=Ending.CONTINUED if is_again else Ending.RECOVERED)
            watch.is_unconfirmed = is_retained and (watch.is_unconfirmed or alarm not in watch.raised)
            watch.raised.setdefault(alarm, now)
            yield self._finding(series, watch, alarm)
        watch.is_in_doubt &= reading == (PROBLEM,)

    def _settle(self, series: Series, now: float) -> Iterator[Result]:
        codes, watch = self.state.wavering.pop(series).codes, self.state.watches.get(series)
        for code in codes:
            if watch and (own := self._alarm(series, code)):
                yield from self._follow(series, watch, code, own, now)

    def _read(self, series: Series, watch: Watch, value: Value, own: str | None) -> Reading:
        on, off = self.site.inventory.codes(*series) if own else (None, None)
        on, is_on = None if on == UNFOLLOWED else on, holds(on, value)
        if own and (value == on or is_on):
            return (own,)
        if own and is_on is not None and _is_code(series):
            # Anyone may announce a comparison, so a later one only adds to the first.
            first = on if not watch.heard_at else watch.first_on
            if (was_on := holds(first, value)) is not None:
                return (own,) if was_on else Says.CLEAR
        # Anyone may announce codes, so what usually means on is taken for off only if the flag is inverted.
        if (on == 0 and not isinstance(value, str)) or (value == off and not value):
            return Says.CLEAR
        if isinstance(value, str):
            return read_words(value, series[1], own)
        if own is None or not value:
            return Says.CLEAR
        alarm, known = table().alarms[own], maker(*series)
        if value in known.other:
            return (PROBLEM,) if known.alarm is None and alarm.any_code and watch.has_cleared else Says.NOTHING
        if value is True or value in known.on or (alarm.level is not None and value >= alarm.level):
            return (own,)
        if value < 0:
            return Says.NOTHING
        if own != PROBLEM and (len(watch.numbers) >= LEVEL_FROM or any(each % 1 for each in watch.numbers)):
            return Says.CLEAR
        takes_any = alarm.any_code or "alarm" in f"{series[0].rpartition('/')[2]} {series[1]}".lower()
        if value in ON_CODES or (takes_any and on is None):
            return (own,)
        return (PROBLEM,) if watch.has_cleared and alarm.level is None and not watch.was_level else Says.NOTHING

    def _finding(self, series: Series, watch: Watch, name: str) -> Finding:
        (device, attribute), alarm, value, since = series, _kind(name), watch.value, watch.raised[name]
        word = "on" if value in ON_CODES else "off" if value is False or value is None else amount(value)
        seen = f"{attribute} has been {word} since {self.site.calendar.clock(since, watch.heard_at)}"
        if watch.is_unconfirmed:
            seen = f"{attribute} is {word} in a message that the broker had retained, which may be stale"
        meaning, is_page = self.site.inventory.meaning(*series), alarm.risk == "high"
        return Finding(
            cause=_cause(series, name),
            groups=(f"{name} {watch.zone}", f"{name} {parent(watch.zone)} {attribute}"),
            kind=Kind.ALARM,
            category=alarm.category,
            risk=alarm.risk,
            score=SCORES[alarm.risk],
            severity=float(is_page),
            summary=f"{self.site.inventory.title(device)} reports {alarm.what}: {seen}. {alarm.advice}.",
            zone=watch.zone,
            devices=(device,),
            evidence=(Evidence(EVIDENCE_FROM, device, attribute, value, quantity=meaning.quantity),),
            since=since,
            lasting=series in self.state.watches,
            hold=PAGE_HOLD if is_page else TASK_HOLD,
        )


def _cause(series: Series, alarm: str) -> Cause:
    return Cause(Kind.ALARM, *series, "" if alarm == PROBLEM else alarm)


def _clear(series: Series, watch: Watch, ending: Ending, place: str | None = None) -> list[Recovery]:
    ended = [key for key in watch.raised if place in (None, key.partition(" ")[2])]
    watch.raised = {key: since for key, since in watch.raised.items() if key not in ended}
    return [Recovery(_cause(series, key), watch.value, ending) for key in ended]


def _unknown_word(watch: Watch, word: Value) -> Reading:
    """From a detector of a danger. Only the word that it has rested at is its all-clear, and another is a task."""
    resting = watch.rests_at if watch.raised else watch.value
    if word == resting or not (watch.raised or watch.has_cleared):
        return Says.CLEAR
    return (PROBLEM,) if watch.has_cleared else Says.NOTHING


def _is_code(series: Series) -> bool:
    """Its name is no alarm's, so only discovery says how to read it."""
    return not isinstance(read_words(series[1], "alarm", None), tuple) and maker(*series).alarm is None


def _kind(key: str) -> Alarm:
    return table().alarms[key.partition(" ")[0]]


def _keys(alarms: tuple[str, ...], watch: Watch) -> list[str]:
    """One panel speaks for many places, and a danger in each is a danger of its own."""
    place = place_in(watch.value) if isinstance(watch.value, str) else ""
    keys = [f"{alarm} {place}" if place and alarm in DANGERS else alarm for alarm in alarms]
    is_full = len(watch.raised) >= MAX_PLACES
    return [alarm if is_full and key not in watch.raised else key for key, alarm in zip(keys, alarms, strict=True)]


def _in_context(row: Row, entry: Entry) -> Value:
    is_told = isinstance(row.value, str) and len(entry.rows) > 1 and may_name_an_alarm(row.attribute)
    return with_context(str(row.value), row.attribute, entry.rows) if is_told else row.value


def _note_number(watch: Watch, number: float) -> None:
    if number > 0 and number not in ON_CODES:
        watch.numbers = [*(each for each in watch.numbers if each != number), number][-LEVEL_FROM:]
        watch.codes_since, watch.was_level = 0, watch.was_level or len(watch.numbers) == LEVEL_FROM
    elif watch.numbers:
        watch.codes_since += 1
        watch.numbers = [] if watch.codes_since >= LEVEL_LASTS else watch.numbers
