"""Keeps the engine in step with the site: its series, their meanings and names, and the rules in force."""

from collections.abc import Iterable, Iterator

import numpy as np

from quadwatch.detect.batch import Batch
from quadwatch.detect.contract import Detector, Site, mark
from quadwatch.detect.numeric.records import BROKEN, READING, WORKING
from quadwatch.detect.rules.binding import looks_around
from quadwatch.detect.rules.board import EVENT
from quadwatch.detect.rules.engine import Engine, Knowledge, Outcome
from quadwatch.detect.rules.levels import level
from quadwatch.detect.rules.oversight import UNSEEN, Oversight
from quadwatch.detect.rules.reports import EVIDENCE_FROM
from quadwatch.detect.rules.upgrade import from_version_1
from quadwatch.domain.arrays import Array
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Event
from quadwatch.domain.findings import Sign
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Kind
from quadwatch.domain.meanings import Series
from quadwatch.methods.packing import pack, unpack
from quadwatch.rulebook.files import idle_rules, in_force

UNCONTROLLED = ("room", "meter", "cold_store", "other")  # kinds of equipment


class Rules(Detector[Knowledge]):
    name, version, state_type = "physical", 2, Knowledge

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.rules = in_force(site.settings.all_rules())
        self._engine: Engine | None = None
        self._changed: dict[str, None] = {}  # devices
        self._dropped: list[int] = []  # slots whose memories must go
        self._new_rules: list[str] | None = None  # until the first tick under these settings
        self._outdoor: dict[str, Series] = {}  # the inventory's, as of the last binding

    def dump(self) -> bytes:
        self._drop_memories()
        return pack(self.state)

    def load(self, data: bytes) -> None:
        self.state, self._engine = unpack(data, Knowledge), None

    def upgraded(self, version: int, data: bytes) -> bytes:
        return pack(from_version_1(data, self.site, self.rules))

    @property
    def engine(self) -> Engine:
        """All but the state follows from the inventory and the settings."""
        if self._engine is None:
            self._follow_settings()
            engine = self._engine = Engine(self.state, self.site, [*self.rules.values(), *idle_rules()], self._index_of)
            flags = self.state.columns.flags
            for device in self.site.devices.values():
                engine.board.make_room(max((*device.series.values(), *device.commanded.values()), default=-1))
                for attribute, meaning in self.site.inventory.meanings(device).items():
                    series, index = (device.name, attribute), device.series[attribute]
                    if (slot := index if index >= 0 else flags.get(series)) is not None:
                        engine.know(slot, series, device.id, meaning)
            engine.bind(self._reviewed(self.site.devices))
            for armed in engine.armed:  # now, and not in the first hour's pause
                armed.bindings.slots()
            engine.follow()
            self._outdoor = self.site.inventory.state.outdoor
        return self._engine

    def judge(self, batch: Batch) -> Outcome:
        """It also marks the broken numbers, from which nothing may learn, and gives each its equipment's state."""
        engine, readings = self.engine, np.frombuffer(batch.numbers, READING)
        self._drop_memories()
        for device, attribute in batch.admitted:
            engine.board.make_room(max(device.series[attribute], device.commanded.get(attribute, -1)))
            self._know(device, attribute)
        events = np.zeros(len(readings), EVENT)
        events["slot"], events["time"], events["value"] = readings["series"], readings["time"], readings["value"]
        events["row"], ends = np.arange(len(readings)), np.fromiter([0, *batch.ends], np.int64)
        events["entry"] = np.arange(len(batch.ends)).repeat(ends[1:] - ends[:-1])
        if batch.flags and len(flags := self._flag_events(batch)):
            events = np.concatenate([events.view(np.uint8), flags.view(np.uint8)]).view(EVENT)  # not field by field
            events = events.take(np.argsort(events["entry"], kind="stable"))
        outcome = engine.run(events, batch.ticks, batch.senders)
        readings["slot"][events["row"][events["is_broken"]]] = BROKEN
        batch.states = events["state"][events["row"] >= 0].astype(float)
        for place, finding in outcome.marks:
            row = int(events["row"][place])
            mark(batch.rows[row] if row >= 0 else batch.flags[-1 - row][2], finding.score, finding.risk)
        return outcome

    @property
    def is_new(self) -> bool:
        """It has yet to follow these settings."""
        return self._new_rules is not None

    def set_up(self) -> None:
        self.engine.meet_classes()

    def follow_changes(self, now: float) -> Iterator[Sign]:
        """Call it once the waiting readings are judged. It arms what now applies, and ends what no longer does."""
        self._drop_memories()
        engine, names, self._changed = self.engine, self._changed, {}
        new_rules, self._new_rules = self._new_rules, None
        if not names and new_rules is None:
            return
        bound = engine.bind(self._reviewed(self._with_dependents(names)))
        rebound = (engine.board.names[slot] for slots in bound.values() for slot in slots)
        touched = {*names, *(series[0] for series in rebound if series)}
        causes = [each for each in self.state.episodes.by_cause if new_rules is not None or each.subject in touched]
        yield from engine.evaluator.sweep(now, causes)
        for armed in (each for each in engine.armed if not each.rule.period):
            slots = armed.subjects().tolist() if armed.rule.id in (new_rules or ()) else bound.get(armed, ())
            if covered := [slot for slot in slots if armed.covers(slot)]:
                yield from engine.ask_now(armed, covered, now)

    def armed_on(self, series: Series) -> list[str]:
        """The ids of the rules whose subject it is."""
        engine = self.engine
        engine.meet_classes()
        slot = engine.slot_of(series)
        return (
            []
            if slot is None
            else [each.rule.id for each in engine.armed if each.covers(slot) and not each.tells_state]
        )

    def oversight(self, series: Series) -> Oversight:
        if (piece := self.site.inventory.equipment_of(*series)) is None or piece.kind in UNCONTROLLED:
            return UNSEEN
        return Oversight(True, (slot := self.engine.slot_of(series)) is not None and self.engine.is_ruled(slot))

    def series_at(self, index: int) -> Series | None:
        return self.engine.board.names[index]

    def limits(self) -> dict[Series, list[str]]:
        """The ids of the rules that are limits, by their subjects."""
        found: dict[Series, list[str]] = {}
        self.set_up()
        for armed in (each for each in self.engine.armed if each.rule.is_limit):
            for series in filter(None, (self.engine.board.names[slot] for slot in armed.subjects().tolist())):
                found.setdefault(series, []).append(armed.rule.id)
        return found

    def fill_from_history(self, series: Iterable[Series]) -> None:
        """After a correction or a late recognition, which may have given them rules that need a baseline."""
        for each in series:
            for name in self.armed_on(each) if self._index_of(each) >= 0 else ():
                if self.rules[name].learners and (slots := self.state.unfilled.setdefault(name, [])) is not None:
                    slots.append(self._index_of(each))

    def apply(self, event: Event) -> None:
        self.engine.evaluator.apply(event)

    def recognise(self, device: Device, attribute: str) -> None:
        self._changed[device.name], board = None, self.engine.board
        if (slot := self.engine.slot_of((device.name, attribute))) is not None:
            before = board.classes[board.class_ids[slot]].meaning
            self._know(device, attribute)
            after = board.classes[board.class_ids[slot]].meaning
            if (before.quantity, before.unit, before.is_counter) != (after.quantity, after.unit, after.is_counter):
                self._dropped.append(slot)

    def hand_over(self, old: Series, new: Series) -> None:
        self.engine.evaluator.hand_over(old, new)
        if old in (flags := self.state.columns.flags):
            flags[new] = flags.pop(old)

    def forget(self, device: Device) -> None:
        engine, columns, gone = self.engine, self.state.columns, [(device.name, key) for key in device.series]
        flags = [columns.flags.pop(series) for series in gone if series in columns.flags]
        columns.free += flags
        if self.state.episodes.by_cause or self.state.episodes.excursions:
            engine.evaluator.forget(gone)
        for slot in (*flags, *(index for index in (*device.series.values(), *device.commanded.values()) if index >= 0)):
            engine.board.clear(slot)
            self._dropped.append(slot)

    def resume(self, condition: Condition) -> None:
        piece = condition.evidence[0] if condition.evidence else None
        if not piece or piece.detector != EVIDENCE_FROM or (condition.kind is Kind.ALARM and piece.high is None):
            return
        engine, sides = self.engine, (piece.low is not None, piece.high is not None)
        rules = [self.rules[name] for name in engine.bound(condition.cause)]
        rules = [rule for rule in rules if tuple(map(bool, rule.band)) == sides] or rules
        rules = [rule for rule in rules if rule.policy.risk == condition.risk] or rules
        engine.evaluator.resume(condition, [rule.id for rule in rules])
        self._changed |= {} if rules else {condition.cause.subject: None}
        engine.follow()

    def _follow_settings(self) -> None:
        state, keys = self.state, {key for rule in (*self.rules.values(), *idle_rules()) for key in rule.learners}
        fingerprints = {name: rule.fingerprint for name, rule in self.rules.items()}
        has_past = bool(self.site.devices)
        self._new_rules = [
            name for name, own in fingerprints.items() if has_past and state.fingerprints.get(name) != own
        ]
        state.unfilled = {name: slots for name, slots in state.unfilled.items() if name in self.rules} | dict.fromkeys(
            self._new_rules
        )
        state.fingerprints = fingerprints
        state.memories = {key: memory for key, memory in state.memories.items() if key in keys}

    def _index_of(self, series: Series) -> int:
        device = self.site.devices.get(series[0])
        return device.series.get(series[1], -1) if device else -1

    def _know(self, device: Device, attribute: str) -> None:
        if (slot := self.engine.slot_of(series := (device.name, attribute))) is not None:
            self.engine.know(slot, series, device.id, self.site.inventory.meaning(*series))
        if self._index_of(series) >= 0 and (flag := self.state.columns.flags.pop(series, None)) is not None:
            self.engine.board.clear(flag)  # it has turned to numbers
            self.state.columns.free.append(flag)
            self._dropped.append(flag)
            self._changed[device.name] = None

    def _flag_events(self, batch: Batch) -> Array:
        found, flags, inventory = [], self.state.columns.flags, self.site.inventory
        for number, (entry, device, row) in enumerate(batch.flags):
            series, value = (device.name, row.attribute), row.value
            own = level(value, inventory.meaning(*series).quantity) if isinstance(value, str) else float(value)
            if own is None:
                continue
            if (slot := device.series[row.attribute]) < 0 and (slot := flags.get(series, 0)) == 0:
                slot = self.engine.board.new_flag(series)
                self._know(device, row.attribute)
                self._changed |= {device.name: None} if device.name not in inventory.state.waiting else {}
            found.append((slot, entry, batch.entries[entry].time, own, False, -1 - number, WORKING))
        return np.array(found, EVENT)

    def _reviewed(self, names: Iterable[str]) -> Iterator[Series]:
        records = self.site.inventory.state.records
        return ((name, key) for name in names if name in records for key in records[name].meanings)

    def _with_dependents(self, names: dict[str, None]) -> dict[str, None]:
        """With the devices whose rules may take an input from these, where the inventory would not tell of that."""
        inventory, found = self.site.inventory, names.copy()
        outdoor, self._outdoor = self._outdoor, inventory.state.outdoor
        pieces = {piece.id for series in self._reviewed(names) if (piece := inventory.equipment_of(*series))}
        for piece_id in sorted(pieces.union(*map(inventory.serves, pieces))):
            found |= dict.fromkeys(device for device, _ in inventory.points_of(piece_id))
        around = {each for rule in self.rules.values() for each in list(rule.inputs.values())[1:] if looks_around(each)}
        for series in self._reviewed(names):
            meaning, is_flag = inventory.meaning(*series), self.engine.is_flag(series)
            for wanted in (each for each in around if each.choice(*series, meaning, is_flag)):
                if wanted.device:
                    return dict.fromkeys(self.site.devices)
                found |= dict.fromkeys(inventory.roommates(series[0]))
        return found | dict.fromkeys(inventory.with_other_weather(outdoor, names))

    def _drop_memories(self) -> None:
        if not self._dropped:
            return
        dropped, self._dropped = self._dropped, []
        for memory in self.state.memories.values():
            memory.drop(dropped)
        board = self.engine.board
        gone = [slot for slot in dropped if slot >= len(board.names) or board.names[slot] is None]
        for armed in self.engine.armed if gone else ():
            slots = armed.bindings.slots()
            for subject in slots[0, np.isin(slots, gone).any(axis=0)].tolist():
                self.engine.rebind(armed, subject, None)
                self._changed |= dict.fromkeys(series[0] for series in [board.names[subject]] if series)
