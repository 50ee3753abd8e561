"""Fills the state of new and changed rules from the stored history, a little at a time, while the gateway runs.

A second engine runs those rules over the past of a few series, and tells no one. The first then takes over what it
has learned, and the waits that have begun.
"""

import logging
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from quadwatch.detect.rules.armed import Armed
from quadwatch.detect.rules.board import EVENT, NOWHERE
from quadwatch.detect.rules.engine import Engine, Knowledge
from quadwatch.detect.rules.evaluator import Episode
from quadwatch.detect.rules.learners import keeps_answers, width_of
from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.times import DAY, HOUR
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.rulebook.expressions import Node
from quadwatch.store import history
from quadwatch.store.database import Database

log = logging.getLogger(__name__)

SERIES_TOGETHER, READ_AT_ONCE = 512, 2 * DAY
HOUR_COST = 300  # running an hour's checks takes as long as this many readings


def steps(db: Database, pipeline: Pipeline, unsaved: list[Array]) -> Iterator[int]:
    """Gives the work of each step, in readings. `unsaved` is the history since the checkpoint, kept up to date."""
    live = pipeline.detectors.rules.engine
    waiting, work = live.state.unfilled.copy(), []
    for armed in (each for each in live.armed if each.rule.id in waiting):
        subjects = _needing(armed, waiting[armed.rule.id], pipeline.state.now)
        # What was learned before stays, so that a changed limit does not make a failure usual.
        work.append(
            (armed, subjects, {node: subjects[~memory.has(subjects)] for node, memory in armed.memories.items()})
        )
    if total := sum(len(subjects) for _, subjects, _ in work):
        log.info(
            "Filling %d rules from the stored history, for %d series", sum(bool(len(each[1])) for each in work), total
        )
    for armed, subjects, unlearned in work:
        for start in range(0, len(subjects), SERIES_TOGETHER):
            group = [slot for slot in subjects[start : start + SERIES_TOGETHER].tolist() if armed.covers(slot)]
            yield from _fill(db, pipeline, unsaved, armed, group, unlearned)
        if live.state.unfilled.get(armed.rule.id) == waiting[armed.rule.id]:
            del live.state.unfilled[armed.rule.id]


def _needing(armed: Armed, slots: list[int] | None, now: float) -> Array:
    """The history holds numbers only. A rule that remembers nothing has no past where it is false now."""
    subjects = armed.subjects()
    subjects = (
        subjects[(subjects >= 0) & (slots is None or np.isin(subjects, slots))] if armed.look_back else subjects[:0]
    )
    if armed.memories or armed.rule.period:
        return subjects
    with np.errstate(all="ignore"):
        return np.asarray(subjects[np.abs(armed.present(now, 0.0, subjects).each(armed.rule.when)) > 0])


def _fill(
    db: Database, pipeline: Pipeline, unsaved: list[Array], armed: Armed, group: list[int], unlearned: dict[Node, Array]
) -> Iterator[int]:
    live, now = pipeline.detectors.rules.engine, pipeline.state.now
    partners = (slot for subject in group for slot, _, _ in armed.bindings.get(subject) or () if slot >= 0)
    names = {slot: series for slot in sorted({*group, *partners}) if (series := live.board.names[slot])}
    if not names:
        return
    slots, places = np.array(list(names)), {series: place for place, series in enumerate(names.values())}
    shadow = Engine(Knowledge(), pipeline.site, [armed.rule], lambda series: places.get(series, -1))
    for slot, series in names.items():
        shadow.know(places[series], series, 0, live.board.classes[live.board.class_ids[slot]].meaning)
    shadow.meet_classes()
    for subject in filter(armed.bindings.get, group):
        bound = tuple(
            (places[names[slot]] if slot in names else NOWHERE, factor, offset)
            for slot, factor, offset in armed.bindings.get(subject) or ()
        )
        shadow.rebind(shadow.armed[0], places[names[subject]], bound)
    firsts = np.array([pipeline.bank.first_time(slot) for slot in names])  # earlier readings were another series'
    since = max(now - armed.look_back, firsts.min()) // HOUR * HOUR
    while since <= now:
        until = min(since + READ_AT_ONCE, now + 1)
        stored = history.read(db, slots.tolist(), since, until).values()
        recent = (batch[np.isin(batch["series"], slots)] for batch in (unsaved if until > _oldest(unsaved) else ()))
        events = _events(np.concatenate([np.zeros(0, HISTORY), *stored, *recent]), slots, firsts, since, until)
        hours = np.arange(since + HOUR, min(until, now) + 1, HOUR)
        positions = np.searchsorted(np.unique(events["time"]), hours)
        shadow.run(events, list(zip(positions.tolist(), hours.tolist(), strict=True)), [0] * len(events))
        yield len(events) + HOUR_COST * len(hours)
        since = until
    kept = [slot for slot in group if slot in names and live.board.names[slot] == names[slot]]
    _take_over(live, armed, shadow, {slot: places[names[slot]] for slot in kept}, unlearned)


def _oldest(unsaved: list[Array]) -> float:
    return float(unsaved[0]["time"].min()) if unsaved else np.inf


def _events(readings: Array, slots: Array, firsts: Array, since: float, until: float) -> Array:
    places, times = np.searchsorted(slots, readings["series"]), readings["time"]
    chosen = np.flatnonzero((times >= np.maximum(since, firsts[places])) & (times < until))
    chosen = chosen[np.argsort(times[chosen], kind="stable")]
    events = np.zeros(len(chosen), EVENT)
    events["slot"], events["time"], events["value"] = places[chosen], times[chosen], readings["value"][chosen]
    events["entry"] = np.unique(events["time"], return_inverse=True)[1]
    return events


def _take_over(
    live: Engine, armed: Armed, shadow: Engine, places: dict[int, int], unlearned: dict[Node, Array]
) -> None:
    for node, memory in armed.memories.items():
        learned, slots = shadow.armed[0].memories[node], np.intersect1d(unlearned[node], list(places)).astype(np.int64)
        own = np.array([places[slot] for slot in slots.tolist()], np.int64)
        memory.days |= {slot: learned.days[places[slot]] for slot in slots.tolist() if places[slot] in learned.days}
        if len(learned.slots) and len(slots):
            memory.put(slots, learned.rows(own, width_of(node)), keeps_answers(node))
    episodes = live.state.episodes
    episodes.excursions = shadow.state.episodes.excursions | episodes.excursions
    for cause, past in shadow.state.episodes.by_cause.items():
        track, present = past.tracks.get(armed.rule.id), live.evaluator.track(cause, armed.rule.id)
        if (
            track
            and track.ended_at is None
            and live.slot_of(cause.series) in places
            and not (present and present.is_firing)
        ):
            waiting = replace(track, is_firing=False, due=np.inf)  # its next reading decides
            episodes.by_cause.setdefault(cause, Episode(past.zone)).tracks[armed.rule.id] = waiting
    live.follow()
