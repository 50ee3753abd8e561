"""The flow of events: each entry is screened for alarms and hard limits, admitted, and joins a batch.

A batch is cut where something changes what the stages rely on: at a command, a review of meanings, or a device's move.
Invariant: the output depends on the events and their order, never on where batches end.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import inf
from operator import methodcaller
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from quadwatch.detect.contract import Site, is_routine
from quadwatch.detect.numeric.bank import Bank
from quadwatch.detect.suite import Suite
from quadwatch.domain.broker import BROKER
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.commands import ForgetDevice, Reopen
from quadwatch.domain.corrections import Correct
from quadwatch.domain.devices import Device
from quadwatch.domain.errors import Refused
from quadwatch.domain.events import Command, Described, Entry, Event, Link, Recalled, Rejected, Start, Tick
from quadwatch.domain.findings import Description, Recovery
from quadwatch.domain.kinds import Ending
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import Rejection, Row
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.incidents.reviewer import Reviewer
from quadwatch.incidents.tracker import Tracker
from quadwatch.incidents.tuner import Tuner
from quadwatch.inventory.expiry import Expiry
from quadwatch.inventory.inference import LONGEST_SAMPLING
from quadwatch.inventory.inventory import Inventory, Series
from quadwatch.inventory.registry import Registry
from quadwatch.pipeline.capacity import Capacity
from quadwatch.pipeline.controls import Controls
from quadwatch.pipeline.conversions import Conversions
from quadwatch.pipeline.disarming import Disarming
from quadwatch.pipeline.output import Output
from quadwatch.pipeline.renaming import Renaming
from quadwatch.pipeline.stages import Stages
from quadwatch.risk.drift import DriftWatch
from quadwatch.risk.models import Models
from quadwatch.risk.readings import Readings
from quadwatch.settings import Settings

MOST_WAITING = 128  # entries for the traffic detectors: so many, with their devices, stay in the processor's cache
Wanted = TypeVar("Wanted", bound=Reviewer[Any])


class Timeline(Struct):
    now: float = 0.0
    next_tick: float = 0.0
    last_entry: float = 0.0
    timezone: str | None = None  # that the hours were learned in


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
        self.tracker, self._reviewers = Tracker(self._building_of), (self.tuner, *reviewers)
        self._readings = Readings(self.site, self.bank, self.detectors.joint.zone_scores, self.detectors.rules)
        stages = self.stages = Stages(
            self.inventory, self.detectors, self._readings, self.models, self.drift, self._reviewers, self.tracker
        )
        controls = Controls(
            stages.run, stages.report, self._recognise, self._hand_over, self._end_conditions, self._forget
        )
        self.renaming = Renaming(
            settings, self.registry, self.inventory, self.bank, self.detectors, self.tracker, controls
        )
        self.disarming = Disarming(self.site, self.detectors.alarms, self.renaming.ignores)
        self._capacity = Capacity(self.registry, self.tracker, controls)
        self._conversions = Conversions(self.inventory, self.registry, self.bank)

    @property
    def parts(self) -> dict[str, Part[Any]]:
        own: list[Part[Any]] = [self, self.registry, self.inventory, self.expiry, self.bank, self.tracker, self.models]
        own += self.renaming, self._capacity, self.disarming
        return {part.name: part for part in (*own, self.drift, self._readings, *self.detectors.all, *self._reviewers)}

    @property
    def next_due(self) -> float:
        """When it wants a tick, if no other event comes."""
        return min(self.state.next_tick, self.detectors.alarms.state.due)

    def reviewer(self, kind: type[Wanted]) -> Wanted:
        return next(each for each in self._reviewers if type(each) is kind)

    def process(self, events: Iterable[Event], most_refreshed: float = inf) -> Output:
        self.state.timezone = self.state.timezone or self.site.settings.timezone
        state, stages, first_tick = self.state, self.stages, self.state.next_tick
        output, alarms, security = stages.output, self.detectors.alarms, self.detectors.security
        self.set_up()
        for event in events:
            if event.time < state.now:
                event.time = state.now
            elif event.time >= state.next_tick:
                if type(event) is Start:
                    state.next_tick = 0.0
                self._advance(event.time)
            state.now = event.time
            if event.time >= alarms.state.due:
                self.stages.report(event.time, self.detectors.each(lambda _: alarms.read_retained(state.now), [alarms]))
            if type(event) is Entry and event.device != BROKER:
                try:
                    for entry in self.renaming.resolve(event):
                        self._enter(entry)
                except Refused as refusal:
                    output.rejections.append(
                        Rejection(event.time, event.topic, refusal.reason, str(refusal), "", event.record)
                    )
                    event = Tick(event.time)
            elif type(event) is Entry:
                stages.watch(event.time, partial(security.see_broker, event))
            elif type(event) is Recalled:
                for entry in self.renaming.resolve(event.entry):
                    self._note_retained(entry)
            elif type(event) is Rejected:
                stages.watch(event.time, partial(security.see_rejected, event))
            elif type(event) is Described and not self.inventory.concerns_known(event):
                self.inventory.apply(event)
            elif type(event) is not Tick:
                self._apply(Link(event.time, up=False) if type(event) is Start else event)
            output.events.append(event)
        self.stages.run()
        self._conversions.restore()
        output.refreshed = self.tracker.refreshed(large_ones_too=state.next_tick != first_tick, most=most_refreshed)
        stages.output = Output()
        return output

    def resume(self) -> None:
        """After loading. The detectors are told what is open, in case their own state was lost."""
        learned_in, self.state.timezone = self.state.timezone, self.site.settings.timezone
        if hours := learned_in and self.site.calendar.hours_ahead_of(learned_in, self.state.now):
            self.bank.shift_hours(hours)
            self.detectors.each(methodcaller("shift_hours", hours))
        for condition in [each for each in self.tracker.conditions() if each.is_active]:
            self._readings.resume(condition)
            self.detectors.each(methodcaller("resume", condition))

    def set_up(self) -> None:
        """Work out now what the first readings would otherwise wait for."""
        self._readings.set_up()
        self.detectors.guarded(self.detectors.rules.name, self.detectors.rules.set_up)

    def limits_in_force(self) -> dict[Series, frozenset[str]]:
        """For each series that has any, the ids of the limits among its rules, and its hard limits in words."""
        found, tuning, rules = {}, self.site.tuning, self.detectors.rules
        ruled = rules.limits()
        for device in self.registry.devices.values() if tuning.has_limits else ():
            for attribute in filter(tuning.may_limit, device.series):
                if own := tuning.limits_of(device.name, None, attribute):
                    ruled.setdefault((device.name, attribute), []).extend(each.side_and_risk() for each in own)
        for (name, attribute), limits in ruled.items():
            if not self.renaming.ignores(self.registry.devices[name], attribute):
                found[name, attribute] = frozenset(limits)
        return found

    def _enter(self, entry: Entry) -> None:
        registry, detectors, stages = self.registry, self.detectors, self.stages
        # The joint detector may change the score that the readings take.
        if entry.device in stages.waiting or len(stages.waiting) >= MOST_WAITING or detectors.is_joint_on:
            stages.see_traffic()
        stages.output.rows += len(entry.rows)
        if not entry.rows:  # only a sign of life: the detectors see it as one, and the log keeps no row
            entry = replace(entry, rows=[Row(entry.time, "online", True)])
        if self.inventory.state.unit_changes:
            self._conversions.convert(entry)
        if entry.retain:  # old state, sent again at every subscribe
            self._note_retained(entry)
            return
        device = registry.devices.get(entry.device)
        routine = device is not None and is_routine(entry, device)
        if found := detectors.screen(entry, device, routine):
            stages.report(entry.time, found)
        if entry.limits_only:
            return
        series = registry.state.series
        if device is None:
            if registry.stays_retired(entry):
                return
            stages.see_traffic()
            device = registry.admit(entry)
        if (forgery := detectors.identity.forgery(entry, device)) is None:
            if has_moved := device.zone != entry.zone:
                self.stages.run()
                self.bank.move(registry.admit(entry))
            if not routine:
                device = registry.admit(entry)
            if self.inventory.observe(entry, device, has_moved):
                self._review(entry.time, is_urgent=True)
            stages.waiting[entry.device] = entry, device
            if not routine:
                stages.not_routine.append((entry, device))
        else:
            stages.report_oddities(entry.time, list(forgery))
        if registry.state.series > series:
            stages.watch(entry.time, partial(detectors.security.see_new_series, entry))
        if detectors.limits.state.counted:
            self._check_rates(entry.time)
        self.state.last_entry = entry.time

    def _note_retained(self, entry: Entry) -> None:
        self.inventory.observe_retained(entry)
        if entry.device not in self.registry.state.retired:
            self.detectors.alarms.note_retained(entry)

    def _advance(self, time: float) -> None:
        self.stages.see_traffic()
        state = self.state
        state.next_tick = state.next_tick or (time // MINUTE + 1) * MINUTE
        while (now := state.next_tick) <= time:
            self.renaming.tick(now)
            self.stages.tick(now)
            if self.inventory.is_due(now) or self.detectors.rules.is_new or now % DAY == 0:
                self._review(now)
            self.disarming.follow_settings()
            if now % DAY == 0:
                self._end_day(now)
            state.next_tick = now + MINUTE
            if now - state.last_entry >= HOUR and state.next_tick <= time // HOUR * HOUR:
                state.next_tick = (now // HOUR + 1) * HOUR

    def _check_rates(self, now: float) -> None:
        def rate_of(series: Series) -> float | None:
            device = self.registry.devices.get(series[0])
            return self.bank.rate(index) if device and (index := device.series.get(series[1], -1)) >= 0 else None

        self.stages.run()
        limits = self.detectors.limits
        self.stages.report(now, self.detectors.each(lambda _: limits.check_rates(now, rate_of), [limits]))

    def _end_day(self, now: float) -> None:
        devices, since = self.registry.devices, now - DAY
        quiet = [device for device in devices.values() if device.last_seen < since]  # one pass over a large site
        self._capacity.end_day(now, quiet)
        for device in self.expiry.end_day(now, self.state.last_entry, (each for each in quiet if each.name in devices)):
            self._forget(device, Ending.GONE, now)

    def _review(self, now: float, is_urgent: bool = False) -> None:
        self.stages.run()
        sampled = self.inventory.state.waiting.copy()
        self._recognise(changed := self.inventory.review(now) if self.inventory.is_due(now) or is_urgent else [], now)
        inferred = ((name, attribute) for name, attribute in changed if attribute in sampled.get(name, ()))
        self.detectors.rules.fill_from_history(each for each in inferred if self._is_recognised_late(each, now))

    def _is_recognised_late(self, series: Series, now: float) -> bool:
        """It is older than its sample, as after an upgrade, so its rules have missed their time to learn."""
        index = self.registry.devices[series[0]].series.get(series[1], -1)
        return index >= 0 and now - self.bank.first_time(index) > LONGEST_SAMPLING + DAY

    def _apply(self, event: Event) -> None:
        self.stages.run()
        old_title = self.inventory.title(event.device) if isinstance(event, Correct) else ""
        self.models.apply(event)
        self._readings.apply(event)
        self.detectors.joint.judge.use(self.models.state.models)
        self._recognise(changed := self.inventory.apply(event), event.time)
        if isinstance(event, Command):
            self.detectors.rules.fill_from_history(changed)
        self.renaming.apply(event)
        if isinstance(event, Correct) and (device := self.registry.devices.get(event.device)):
            self.tracker.relocate(device.name, device.zone, old_title, self.inventory.title(device.name))
        self.disarming.apply(event)
        self.stages.report(event.time, self.detectors.each(lambda detector: detector.apply(event)))
        if isinstance(event, ForgetDevice) and (device := self.registry.devices.get(event.device)):
            self._forget(device, Ending.RELEARNED if event.relearn else Ending.RETIRED, event.time)
            self.registry.expect(device, event.time) if event.relearn else self.registry.retire(device)
        if isinstance(event, Command):
            self.stages.output.commands.append(event)
            self.stages.output.incidents += self.tracker.apply(event)
            for reviewer in self._reviewers:
                self.stages.output.incidents += reviewer.apply(event, self.tracker)
        if isinstance(event, Reopen):
            self.resume()

    def _end_conditions(self, device: Device, ending: Ending, now: float) -> None:
        self.stages.run()
        self.stages.output.incidents += self.tracker.end_device(device.name, ending, now)

    def _forget(self, device: Device, ending: Ending, now: float) -> None:
        self._end_conditions(device, ending, now)
        found = self.detectors.each(lambda detector: detector.forget(device))  # such as the outage that it was in
        self.stages.report(now, [replace(each, ending=ending) if type(each) is Recovery else each for each in found])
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
                self.stages.report(now, self.detectors.each(methodcaller("recognise", device, attribute)))
        rules = self.detectors.rules
        self.stages.run()
        self.stages.report(now, self.detectors.guarded(rules.name, lambda: list(rules.follow_changes(now))))

    def _hand_over(self, old: Series, new: Series) -> None:
        self.inventory.hand_over(old, new)
        self.disarming.hand_over(old, new)
        self.detectors.each(methodcaller("hand_over", old, new))

    def _building_of(self, finding: Description) -> str | None:
        if not finding.devices:
            return None
        device = self.registry.devices.get(finding.devices[0])  # an outage's own zone may be a whole building
        return self.inventory.place(finding.devices[0], device.zone if device else finding.zone).building
