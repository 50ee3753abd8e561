"""Copies the pipeline's own counts into the metrics."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from weakref import ref

import prometheus_client

from quadwatch.domain.findings import ONLINE
from quadwatch.domain.incidents import Incident
from quadwatch.ingest.mqtt.connection import Connection
from quadwatch.metrics import Metrics
from quadwatch.operations.service import Service
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.clock import Clock
from quadwatch.runtime.engine import Engine

BUILDINGS_EVERY = 2.0  # seconds
SERIES_AT_ONCE = 2_000  # the count never ends on a large site, so this is what it costs at each poll
MAX_BUILDINGS, LONGEST_LABEL, OTHER_BUILDINGS = 100, 100, "(other)"


class Gauges(Service):
    def __init__(self, engine: Engine, metrics: Metrics, clock: Clock, connection: Connection) -> None:
        self._engine, self._metrics, self._clock, self._connection = engine, metrics, clock, connection
        self._copied: Counter[str] = Counter()
        self._counted_at, self._model = 0.0, ""
        self._pipeline: ref[Pipeline] | None = None
        self._labelled: set[tuple[str, str, str]] = set()
        self._counting: Iterator[tuple[int, int] | None] | None = None
        metrics.series_counts = next(filter(None, count_series(engine.pipeline)))
        for detector in engine.pipeline.detectors.all:
            metrics.detector_failures.labels(detector.name)
        self.poll(BUILDINGS_EVERY)

    def poll(self, now: float) -> None:
        metrics, pipeline = self._metrics, self._engine.pipeline
        if not self._pipeline or self._pipeline() is not pipeline:
            self._pipeline, self._copied, self._counting = ref(pipeline), Counter(), None
            pipeline.drift.events = 0  # those seen while running the log again are old
        metrics.clock_offset.set(round(self._clock.offset, 1))
        metrics.connected.set(self._connection.connected)
        risks = Counter(case.incident.risk for case in pipeline.tracker.state.open.values())
        metrics.incidents_open.labels("medium").set(risks["medium"])
        metrics.incidents_open.labels("high").set(risks["high"])
        self._copy("drift", pipeline.drift.events, metrics.drift)
        self._copy("overflow", pipeline.tracker.overflow, metrics.incident_overflow)
        for name, count in pipeline.detectors.failures.items():
            self._copy(f"detector {name}", count, metrics.detector_failures.labels(name))
        if (model := pipeline.models.risk.name if pipeline.models.risk else ONLINE) != self._model:
            self._model = model
            metrics.model.clear()
            metrics.model.labels(model).set(1)
        self._counting = self._counting or count_series(pipeline)
        if counts := next(self._counting):
            metrics.series_counts, self._counting = counts, None
        if abs(now - self._counted_at) >= BUILDINGS_EVERY:
            self._counted_at = now
            self._count_by_building(case.incident for case in pipeline.tracker.state.open.values())

    def _count_by_building(self, incidents: Iterable[Incident]) -> None:
        counts, gauge = by_building(incidents), self._metrics.open_by_building
        for labels in self._labelled - counts.keys():
            gauge.remove(*labels)
        for labels, count in counts.items():
            gauge.labels(*labels).set(count)
        self._labelled = set(counts)

    def _copy(self, name: str, count: int, counter: prometheus_client.Counter) -> None:
        counter.inc(count - self._copied[name])
        self._copied[name] = count


def count_series(pipeline: Pipeline) -> Iterator[tuple[int, int] | None]:
    """Ends by giving those ready and those learning. A large site takes many steps, so that ingest never waits."""
    is_learning, now = pipeline.bank.learning().tobytes(), pipeline.state.now
    total = learning = paused_at = 0
    for device in list(pipeline.site.devices.values()):
        is_young = not device.is_ready(now)  # which decides for a series that has had no number
        for index in device.series.values():
            learning += is_young if index < 0 else index >= len(is_learning) or is_learning[index]
        total += len(device.series)
        if total - paused_at >= SERIES_AT_ONCE:
            paused_at = total
            yield None
    yield total - learning, learning


def by_building(incidents: Iterable[Incident]) -> Counter[tuple[str, str, str]]:
    """By building, category and risk. An incident that spans buildings counts in each, by its worst condition there."""
    counts: Counter[tuple[str, str, str]] = Counter()
    for incident in incidents:
        worst = {each.building or "": each for each in reversed(incident.conditions) if not each.is_over}
        counts.update((name, (each.category or each.kind.category).value, each.risk) for name, each in worst.items())
    # Buildings with a page keep their names first, then those with the most incidents.
    ranked = sorted(counts, key=lambda labels: (labels[2] != "high", -counts[labels], labels))
    named = set(islice(dict.fromkeys(building for building, _, _ in ranked), MAX_BUILDINGS))
    capped: Counter[tuple[str, str, str]] = Counter()
    for (building, category, risk), count in counts.items():
        capped[building[:LONGEST_LABEL] if building in named else OTHER_BUILDINGS, category, risk] += count
    return capped
