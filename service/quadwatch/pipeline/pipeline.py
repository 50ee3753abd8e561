"""Runs events through the detectors, the risk model and the incident book.

Invariant: the output depends on the events and their order, never on how they are cut into batches. Detectors
that see whole messages run at once; numeric rows are judged together later; then all findings and ticks reach
the book in their first order.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from quadwatch.detectors.contract import Detector, Device, Site
from quadwatch.detectors.identity import Identity
from quadwatch.detectors.numeric.bank import Bank
from quadwatch.detectors.numeric.layout import Table
from quadwatch.detectors.registry import Registry
from quadwatch.detectors.table import DETECTORS
from quadwatch.domain.calendar import Calendar
from quadwatch.domain.errors import Refused
from quadwatch.domain.events import Command, Entry, Event, Link, Loss, ModelChange, Start, Tick
from quadwatch.domain.findings import Finding, Publication, Sign
from quadwatch.domain.incidents import Incident
from quadwatch.domain.models import RISK_JOB, TrainingRequest
from quadwatch.domain.parts import Part
from quadwatch.domain.rows import Rejection
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.incidents.book import Book
from quadwatch.incidents.table import STAGES
from quadwatch.pipeline.drift import DriftWatch
from quadwatch.pipeline.model import RiskModel
from quadwatch.pipeline.readings import Readings
from quadwatch.settings import Settings

log = logging.getLogger(__name__)

FORGET_DEVICE = "forget_device"  # a command, with the argument `device`
RETRAIN = "retrain"  # a command, with the optional arguments `reason` and `force`
FORGET_AFTER = 90 * DAY  # longer than a summer break


class Clock(Struct):
    now: float = 0.0
    next_tick: float = 0.0
    last_entry: float = 0.0
    listening_days: list[float] = []  # the ends of recent days with messages: a long stop must not age devices
    models: dict[str, str] = {}  # in use, by job
    requests: dict[str, TrainingRequest] = {}  # waiting for the trainer, by job
    next_request: TrainingRequest | None = None


@dataclass
class Output:
    events: list[Event] = field(default_factory=list)  # to log, with their rows scored
    incidents: list[Incident] = field(default_factory=list)
    publications: list[Publication] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    history: list[Table] = field(default_factory=list)
    rows: int = 0


class Pipeline(Part[Clock]):
    name = "clock"
    state_type = Clock

    def __init__(self, settings: Settings, artifact: Callable[[str], bytes]) -> None:
        self.state = Clock()
        self.site = Site(settings, Calendar(settings.zone, settings.holidays), artifact)
        self.registry, self.bank, self.book, self.drift = Registry(self.site), Bank(), Book(), DriftWatch()
        self.detectors = [detector(self.site) for detector in DETECTORS]
        self.stages = [stage(settings, self.book) for stage in STAGES]
        self.model: RiskModel | None = None
        self.failures: Counter[str] = Counter()  # by detector
        self._identity = next(d for d in self.detectors if isinstance(d, Identity))
        self._observers = [(d, d.observe) for d in self.detectors if type(d).observe is not Detector.observe]
        self._tickers = [d for d in self.detectors if type(d).tick is not Detector.tick]
        self._readings = Readings(self.site, self.bank)
        self._steps: list[tuple[int, bool, float, list[Sign]]] = []  # readings so far, is a tick, time
        self._output = Output()

    @property
    def parts(self) -> dict[str, Part[Any]]:
        parts: list[Part[Any]] = [self, self.registry, self.bank, self.book, self.drift, *self.detectors, *self.stages]
        return {part.name: part for part in parts}

    def load(self, data: bytes) -> None:
        super().load(data)
        had_model = RISK_JOB in self.state.models
        self._use_model()
        if had_model and self.model is None:
            self.state.requests[RISK_JOB] = TrainingRequest(RISK_JOB, self.state.now, "the stored model cannot be used")

    def process(self, events: Iterable[Event]) -> Output:
        state, output = self.state, self._output
        for event in events:
            if event.time < state.now:
                event.time = state.now
            elif event.time >= state.next_tick:
                if type(event) is Start:
                    state.next_tick = 0.0
                self._advance(event.time)
            state.now = event.time
            if type(event) is Entry:
                try:
                    self._enter(event)
                except Refused as refusal:
                    output.rejections.append(
                        Rejection(event.time, event.topic, refusal.reason, str(refusal), "", event.record)
                    )
                    event = Tick(event.time)
            elif type(event) is Start:
                self._apply(Link(event.time, up=False))
            elif isinstance(event, Link | Loss | Command | ModelChange):
                self._apply(event)
            output.events.append(event)
        self._settle()
        output.publications, self.site.publications = self.site.publications, []
        self._output = Output()
        return output

    def _enter(self, entry: Entry) -> None:
        if entry.retain:  # old state, sent again at every subscribe
            self._output.rows += len(entry.rows)
            return
        known = self.site.devices.get(entry.device)
        if known is None:
            self._identity.is_foreign(entry, device := self.registry.admit(entry))  # learns its first home
            self._observe(entry, device)
        elif not self._identity.is_foreign(entry, known):
            self._observe(entry, self.registry.admit(entry))
        self._output.rows += len(entry.rows)
        self.state.last_entry = entry.time
        if self.site.found:
            self._step(entry.time, is_tick=False)

    def _observe(self, entry: Entry, device: Device) -> None:
        for detector, observe in self._observers:
            try:
                if observe(entry, device):
                    break
            except Exception:
                self._failed(detector)
        else:
            self._readings.add(entry, device)
        device.last_seen = entry.time
        device.messages += 1

    def _advance(self, time: float) -> None:
        state = self.state
        if not state.next_tick:
            state.next_tick = (time // MINUTE + 1) * MINUTE
        while (now := state.next_tick) <= time:
            for detector in self._tickers:
                try:
                    detector.tick(now)
                except Exception:
                    self._failed(detector)
            self._step(now, is_tick=True)
            if now % DAY == 0:
                self._forget_absent(now)
            state.next_tick = now + MINUTE
            if now - state.last_entry >= HOUR and state.next_tick <= time // HOUR * HOUR:
                state.next_tick = (now // HOUR + 1) * HOUR

    def _apply(self, event: Link | Loss | Command | ModelChange) -> None:
        self._settle()
        if isinstance(event, ModelChange):
            self.state.requests.pop(event.job, None)
            if event.job == RISK_JOB and self.state.next_request:
                self.state.requests[RISK_JOB], self.state.next_request = self.state.next_request, None
            if event.model is not None:
                self.state.models[event.job] = event.model
                self._use_model()
        for detector in self.detectors:
            try:
                detector.apply(event)
            except Exception:
                self._failed(detector)
        if isinstance(event, Command):
            if event.name == RETRAIN:
                reason, force = event.arguments.get("reason", "an operator asked"), event.arguments.get("force", False)
                self._ask_again(TrainingRequest(RISK_JOB, event.time, reason, force))
            if event.name == FORGET_DEVICE and (device := self.site.devices.get(event.arguments["device"])):
                self._forget(device)
            for stage in self.stages:
                self._output.incidents += stage.apply(event)
        self._step(event.time, is_tick=False)

    def _ask_again(self, request: TrainingRequest) -> None:
        """A run that is under way began before this request, so it does not answer it."""
        if request.job not in self.state.requests:
            self.state.requests[request.job] = request
        elif self.state.next_request is None or request.force:
            self.state.next_request = request

    def _use_model(self) -> None:
        name = self.state.models.get(RISK_JOB)
        if name and (self.model is None or self.model.name != name):
            try:
                self.model = RiskModel(name, self.site.artifact(name))
            except Exception as error:
                log.warning(
                    "Cannot use the model %s (%s). The online detectors judge until a new one is trained.", name, error
                )
                self.model = None
                del self.state.models[RISK_JOB]

    def _forget_absent(self, now: float) -> None:
        days = self.state.listening_days
        if now - self.state.last_entry < DAY:
            days.append(now)
        if len(days) > FORGET_AFTER / DAY:
            since = days.pop(0)
            for device in [device for device in self.site.devices.values() if device.last_seen < since]:
                self._forget(device)
            self._step(now, is_tick=False)

    def _forget(self, device: Device) -> None:
        self._settle()
        for detector in self.detectors:
            detector.forget(device)
        self.bank.remove(device)
        self.registry.remove(device)

    def _step(self, now: float, is_tick: bool) -> None:
        self._steps.append((len(self._readings), is_tick, now, self.site.found))
        self.site.found = []

    def _settle(self) -> None:
        """Judge the collected readings, and take everything found to the book in order."""
        count = len(self._readings)
        judged, steps, self._steps = self._readings.judge(self.model), self._steps, []
        self._output.history.append(judged.history)
        if judged.signs:
            numeric = [(end, False, time, [sign]) for end, time, sign in judged.signs]
            steps = sorted([*numeric, *steps], key=lambda step: step[0])
        counted = 0
        for position, is_tick, now, found in steps:
            if found:
                self._output.incidents += self.book.record([self._review(item, now) for item in found], now)
            if is_tick:
                if position > counted:
                    self.drift.add(*(judged.unrest[position] - judged.unrest[counted]).tolist())
                    counted = position
                if request := self.drift.tick(now, self.model is not None):
                    self.site.requests.append(request)
                self._output.incidents += self.book.tick(now)
        self.drift.add(*(judged.unrest[count] - judged.unrest[counted]).tolist())
        for request in self.site.requests:
            self.state.requests.setdefault(request.job, request)
        self.site.requests.clear()

    def _review(self, item: Sign, now: float) -> Sign:
        if isinstance(item, Finding):
            for stage in self.stages:
                item = stage.review(item, now)
        return item

    def _failed(self, detector: Detector[Any]) -> None:
        self.failures[detector.name] += 1
        if self.failures[detector.name] == 1:
            log.exception("The %s detector failed. The others go on; further failures are only counted.", detector.name)
