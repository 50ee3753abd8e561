"""Runs events through the detectors, the risk model and the incident book.

Invariant: the output depends on the events and their order, never on how they are cut into batches. Entries of
different devices wait, and are shown together to the detectors that see whole messages; numeric rows are judged
together later; then all findings and ticks reach the book in their first order.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import methodcaller
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from quadwatch.detect.contract import Result, Site, is_routine
from quadwatch.detect.numeric.bank import Bank
from quadwatch.detect.suite import Heard, Suite
from quadwatch.domain.arrays import Array
from quadwatch.domain.broker import BROKER
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.commands import ForgetDevice, Reopen
from quadwatch.domain.dangers import may_be_quieted
from quadwatch.domain.devices import Device
from quadwatch.domain.errors import Refused
from quadwatch.domain.events import Command, Described, Entry, Event, Link, Recalled, Rejected, Start, Tick
from quadwatch.domain.findings import AskRetained, Finding, Publication, Recovery, Sign
from quadwatch.domain.incidents import Incident
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.labels import Label
from quadwatch.domain.models import TrainingRequest
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import Rejection, Row
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.incidents.book import Book
from quadwatch.incidents.reviewer import Reviewer
from quadwatch.incidents.tuner import Tuner
from quadwatch.inventory.expiry import Expiry
from quadwatch.inventory.inventory import Inventory, Series
from quadwatch.inventory.registry import Registry
from quadwatch.pipeline.capacity import Capacity
from quadwatch.pipeline.controls import Controls
from quadwatch.pipeline.conversions import Conversions
from quadwatch.pipeline.disarming import Disarming
from quadwatch.pipeline.succession import Succession
from quadwatch.risk.drift import DriftWatch
from quadwatch.risk.models import Models
from quadwatch.risk.readings import Readings, ScoredBatch
from quadwatch.settings import Settings

Watched = TypeVar("Watched", Entry, Rejected)
Wanted = TypeVar("Wanted", bound=Reviewer[Any])
_MISTAUGHT = (Kind.STUCK, Kind.OFFSET)  # all that a sensor taught while it was dead or uncalibrated is wrong


class Timeline(Struct):
    now: float = 0.0
    next_tick: float = 0.0
    last_entry: float = 0.0
    timezone: str | None = None  # that the hours were learned in


@dataclass
class Output:
    events: list[Event] = field(default_factory=list)  # to log, with their rows scored
    commands: list[Command] = field(default_factory=list)  # of those
    incidents: list[Incident] = field(default_factory=list)
    refreshed: list[Incident] = field(default_factory=list)  # open ones with newer readings, and no news
    publications: list[Publication] = field(default_factory=list)
    retained_wanted: list[str] = field(default_factory=list)  # topics
    held_labels: list[Label] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    history: list[Array] = field(default_factory=list)
    rows: int = 0


class Pipeline(Part[Timeline]):
    name, state_type = "clock", Timeline

    def __init__(
        self, settings: Settings, artifact: Callable[[str], bytes], reviewers: Sequence[Reviewer[Any]] = ()
    ) -> None:
        self.state, self.registry, self.expiry, self.bank = Timeline(), Registry(), Expiry(), Bank()
        self.inventory, calendar = (
            Inventory(settings, self.registry.devices),
            Calendar(settings.tzinfo, settings.holidays, settings.weekend),
        )
        self.site = Site(settings, calendar, artifact, self.registry.devices, self.inventory)
        self.detectors, self.models, self.drift = Suite(self.site), Models(artifact), DriftWatch()
        self.tuner = Tuner(self.site.tuning, self.registry.devices)
        self.book, self._reviewers = Book(self._building_of), (self.tuner, *reviewers)
        self._readings = Readings(self.site, self.bank, self.detectors)
        self._steps: list[tuple[int, bool, float, Sequence[Result]]] = []  # readings so far, is a tick, time
        self._heard: dict[str, Heard] = {}  # by device: entries that the detectors have yet to see
        self._not_routine: list[Heard] = []  # of those
        self._output = Output()
        controls = Controls(
            self._settle, self._step, self._recognise, self._hand_over, self._end_conditions, self._forget
        )
        self.succession = Succession(
            settings, self.registry, self.inventory, self.bank, self.detectors, self.book, controls
        )
        self.disarming = Disarming(self.site, self.detectors.alarms, self.succession.ignores)
        self._capacity = Capacity(self.registry, self.book, controls)
        self._conversions = Conversions(self.inventory, self.registry, self.bank)

    @property
    def parts(self) -> dict[str, Part[Any]]:
        own: list[Part[Any]] = [self, self.registry, self.inventory, self.expiry, self.bank, self.book, self.models]
        own += self.succession, self._capacity, self.disarming
        return {part.name: part for part in (*own, self.drift, self._readings, *self.detectors.all, *self._reviewers)}

    @property
    def next_due(self) -> float:
        """When it wants a tick, if no other event comes."""
        return min(self.state.next_tick, self.detectors.alarms.state.due)

    def reviewer(self, kind: type[Wanted]) -> Wanted:
        return next(each for each in self._reviewers if type(each) is kind)

    def process(self, events: Iterable[Event]) -> Output:
        self.state.timezone = self.state.timezone or self.site.settings.timezone
        state, output, first_tick = self.state, self._output, self.state.next_tick
        alarms = self.detectors.alarms
        for event in events:
            if event.time < state.now:
                event.time = state.now
            elif event.time >= state.next_tick:
                if type(event) is Start:
                    state.next_tick = 0.0
                self._advance(event.time)
            state.now = event.time
            if event.time >= alarms.state.due:
                self._step(event.time, self.detectors.each(lambda _: alarms.read_retained(state.now), [alarms]))
            if type(event) is Entry and event.device != BROKER:
                try:
                    for entry in self.succession.resolve(event):
                        self._enter(entry)
                except Refused as refusal:
                    output.rejections.append(
                        Rejection(event.time, event.topic, refusal.reason, str(refusal), "", event.record)
                    )
                    event = Tick(event.time)
            elif type(event) is Entry:
                self._watch(self.detectors.security.see_broker, event)
            elif type(event) is Recalled:
                for entry in self.succession.resolve(event.entry):
                    self._note_retained(entry)
            elif type(event) is Rejected:
                self._watch(self.detectors.security.see_rejected, event)
            elif type(event) is Described and not self.inventory.concerns_known(event):
                self.inventory.apply(event)
            elif type(event) is not Tick:
                self._apply(Link(event.time, up=False) if type(event) is Start else event)
            output.events.append(event)
        self._settle()
        self._conversions.restore()
        output.refreshed = self.book.refreshed(large_ones_too=state.next_tick != first_tick)
        self._output = Output()
        return output

    def resume(self) -> None:
        """After loading. The detectors are told what is open, in case their own state was lost."""
        learned_in, self.state.timezone = self.state.timezone, self.site.settings.timezone
        if hours := learned_in and self.site.calendar.hours_ahead_of(learned_in, self.state.now):
            self.bank.shift_hours(hours)
            self.detectors.each(methodcaller("shift_hours", hours))
        for condition in [each for each in self.book.conditions() if each.is_active]:
            self._readings.resume(condition)
            self.detectors.each(methodcaller("resume", condition))

    def set_up(self) -> None:
        """Work out now what the first readings would otherwise wait for."""
        self._readings.set_up()

    def limits_in_force(self) -> dict[Series, frozenset[str]]:
        """For each series that has any, the names of its built-in limits and its hard limits in words."""
        found, tuning = {}, self.site.tuning
        for meaning, members in self.inventory.by_meaning().items():
            built_in = frozenset(limit.name for limit in self.detectors.physical.limits(meaning))
            for device, attribute in members if built_in or tuning.has_limits else ():
                own = tuning.limits_of(device.name, None, attribute) if tuning.may_limit(attribute) else ()
                if (built_in or own) and not self.succession.ignores(device, attribute):
                    found[device.name, attribute] = (
                        built_in | {each.side_and_risk() for each in own} if own else built_in
                    )
        return found

    def _enter(self, entry: Entry) -> None:
        registry, detectors = self.registry, self.detectors
        if entry.device in self._heard or detectors.is_joint_on:  # which may change the score that the readings take
            self._observe()
        self._output.rows += len(entry.rows)
        if not entry.rows:  # only a sign of life: the detectors see it as one, and the log keeps no row
            entry = replace(entry, rows=[Row(entry.time, "online", True)])
        if self.inventory.state.unit_changes:
            self._conversions.convert(entry)
        if entry.retain:  # old state, sent again at every subscribe
            self._note_retained(entry)
            return
        device = registry.devices.get(entry.device)
        routine = device is not None and is_routine(entry, device)
        if not (device and routine and detectors.alarms.has_none(device)) and (raised := detectors.check_alarms(entry)):
            self._step(entry.time, raised)
        if (self.site.tuning.has_limits or detectors.limits.state) and (breaches := detectors.check_limits(entry)):
            self._step(entry.time, breaches)
        if entry.limits_only:
            return
        series = registry.state.series
        if device is None:
            if registry.stays_retired(entry):
                return
            self._observe()
            device = registry.admit(entry)
        if (forgery := detectors.identity.forgery(entry, device)) is None:
            if device.zone != entry.zone:
                self._settle()
                self.bank.move(registry.admit(entry))
            if not routine:
                device = registry.admit(entry)
            if self.inventory.observe(entry, device):
                self._review(entry.time)
            self._heard[entry.device] = entry, device
            if not routine:
                self._not_routine.append((entry, device))
        else:
            self._report_oddities(entry.time, list(forgery))
        if registry.state.series > series:
            self._watch(detectors.security.see_new_series, entry)
        self.state.last_entry = entry.time

    def _note_retained(self, entry: Entry) -> None:
        self.inventory.observe_retained(entry)
        if entry.device not in self.registry.state.retired:
            self.detectors.alarms.note_retained(entry)

    def _observe(self) -> None:
        """Show the waiting entries to the detectors. Whatever reads or changes what those know must call it first."""
        if not self._heard:
            return
        heard, not_routine, self._heard, self._not_routine = [*self._heard.values()], self._not_routine, {}, []
        found, consumed = self.detectors.observe(heard, not_routine)
        for entry, device in heard:
            if entry.device not in consumed:
                self._readings.add(entry, device)
            device.last_seen = entry.time
            device.messages += 1
            if own := found.get(entry.device):
                self._report_oddities(entry.time, own)

    def _report_oddities(self, now: float, found: list[Result]) -> None:
        if found:
            self._step(now, found)
            self.detectors.security.see_oddities(found, now)

    def _watch(self, see: Callable[[Watched], list[Result]], event: Watched) -> None:
        self._observe()
        if found := self.detectors.guarded(self.detectors.security.name, partial(see, event)):
            self._step(event.time, found)

    def _advance(self, time: float) -> None:
        self._observe()
        state = self.state
        state.next_tick = state.next_tick or (time // MINUTE + 1) * MINUTE
        while (now := state.next_tick) <= time:
            self.succession.tick(now)
            self._step(now, self.detectors.tick(now), is_tick=True)
            if now % HOUR == 0:
                self._step(now, self.detectors.guarded(self.detectors.physical.name, partial(self._end_hour, now)))
            if self.inventory.is_due(now):
                self._review(now)
            self.disarming.follow_settings()
            if now % DAY == 0:
                self._capacity.end_day(now)
                for device in self.expiry.end_day(now, state.last_entry, self.registry.devices.values()):
                    self._forget(device, Ending.GONE, now)
            state.next_tick = now + MINUTE
            if now - state.last_entry >= HOUR and state.next_tick <= time // HOUR * HOUR:
                state.next_tick = (now // HOUR + 1) * HOUR

    def _review(self, now: float) -> None:
        self._settle()
        self._recognise(self.inventory.review(now), now)

    def _end_hour(self, now: float) -> list[Result]:
        self._readings.screen()
        found = self.detectors.physical.review(now)
        if mended := [each.cause for each in found if isinstance(each, Recovery) and each.cause.trouble in _MISTAUGHT]:
            self._settle()
            self._readings.relearn(mended)
        return found

    def _apply(self, event: Event) -> None:
        self._settle()
        self.models.apply(event)
        self._readings.apply(event)
        self.detectors.joint.judge.use(self.models.state.models)
        self._recognise(self.inventory.apply(event), event.time)
        self.succession.apply(event)
        self.disarming.apply(event)
        self._step(event.time, self.detectors.each(lambda detector: detector.apply(event)))
        if isinstance(event, ForgetDevice) and (device := self.registry.devices.get(event.device)):
            self._forget(device, Ending.RELEARNED if event.relearn else Ending.RETIRED, event.time)
            self.registry.expect(device, event.time) if event.relearn else self.registry.retire(device)
        if isinstance(event, Command):
            self._output.commands.append(event)
            self._output.incidents += self.book.apply(event)
            for reviewer in self._reviewers:
                self._output.incidents += reviewer.apply(event, self.book)
        if isinstance(event, Reopen):
            self.resume()

    def _end_conditions(self, device: Device, ending: Ending, now: float) -> None:
        self._settle()
        self._output.incidents += self.book.end_device(device.name, ending, now)

    def _forget(self, device: Device, ending: Ending, now: float) -> None:
        self._end_conditions(device, ending, now)
        self._step(now, self.detectors.each(lambda detector: detector.forget(device)))
        self._readings.forget(device)
        self.bank.remove(device)
        self.disarming.forget(device)
        self.inventory.forget(device)
        self.registry.remove(device)

    def _recognise(self, changed: list[Series], now: float) -> None:
        for name, attribute in changed:
            if device := self.registry.devices.get(name):
                self._readings.recognise(device, attribute)
                self.disarming.recognise(device, attribute)
                self._step(now, self.detectors.each(methodcaller("recognise", device, attribute)))

    def _hand_over(self, old: Series, new: Series) -> None:
        self.inventory.hand_over(old, new)
        self.disarming.hand_over(old, new)
        self.detectors.each(methodcaller("hand_over", old, new))

    def _building_of(self, finding: Finding) -> str | None:
        if not finding.devices:
            return None
        device = self.registry.devices.get(finding.devices[0])  # an outage's own zone may be a whole building
        return self.inventory.place(finding.devices[0], device.zone if device else finding.zone).building

    def _step(self, now: float, found: Sequence[Result], is_tick: bool = False) -> None:
        self._observe()
        self._steps.append((len(self._readings), is_tick, now, found))

    def _settle(self) -> None:
        """Judge the collected readings, and take everything found to the book in order."""
        self._observe()
        count = len(self._readings)
        steps, self._steps = self._steps, []
        try:
            scored = self._readings.judge(self.models.risk)
        except Exception:  # the rows are stored unscored
            self.detectors.failed(self.bank.name)
            scored = ScoredBatch(unrest=np.zeros((count + 1, 2), np.int64))
        self._output.history.append(scored.history)
        if scored.results:
            numeric = [(end, False, time, signs) for (end, time), signs in scored.results.items()]
            steps = sorted([*numeric, *steps], key=lambda step: step[0])
        counted = 0
        for position, is_tick, now, found in steps:
            if found:
                self._record(found, now)
            if is_tick:
                if position > counted:
                    self.drift.add(*(scored.unrest[position] - scored.unrest[counted]).tolist())
                    counted = position
                if request := self.drift.tick(now, self.models.risk is not None):
                    self.models.ask(request)
                self._output.incidents += self.book.tick(now)
        self.drift.add(*(scored.unrest[count] - scored.unrest[counted]).tolist())

    def _record(self, found: Sequence[Result], now: float) -> None:
        signs: list[Sign] = []
        for item in found:
            if isinstance(item, Finding):
                for reviewer in self._reviewers if may_be_quieted(item) else ():
                    item = reviewer.review(item, now, self.book)
            if isinstance(item, Sign):
                signs.append(item)
            elif isinstance(item, Publication):
                self._output.publications.append(item)
            elif isinstance(item, AskRetained):
                self._output.retained_wanted.append(item.topic)
            elif isinstance(item, Label):
                self._output.held_labels.append(item)
            elif isinstance(item, TrainingRequest):
                self.models.ask(item)
        self._output.incidents += self.book.record(signs, now)
