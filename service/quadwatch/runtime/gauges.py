"""Copies the pipeline's own counts into the metrics."""

from collections import Counter
from weakref import ref

import numpy as np
import prometheus_client

from quadwatch.domain.findings import ONLINE
from quadwatch.ingest.mqtt.connection import Connection
from quadwatch.metrics import Metrics
from quadwatch.operations.service import Service
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.clock import Clock
from quadwatch.runtime.engine import Engine

SERIES_EVERY = 2.0  # seconds; counting them is the one costly part


class Gauges(Service):
    def __init__(self, engine: Engine, metrics: Metrics, clock: Clock, connection: Connection) -> None:
        self._engine, self._metrics, self._clock, self._connection = engine, metrics, clock, connection
        self._copied: Counter[str] = Counter()
        self._counted_at, self._model = 0.0, ""
        self._pipeline: ref[Pipeline] | None = None
        self.poll(SERIES_EVERY)

    def poll(self, now: float) -> None:
        metrics, pipeline = self._metrics, self._engine.pipeline
        if not self._pipeline or self._pipeline() is not pipeline:
            self._pipeline, self._copied = ref(pipeline), Counter()
            pipeline.drift.events = 0  # those seen while running the log again are old
        metrics.clock_offset.set(round(self._clock.offset, 1))
        metrics.connected.set(self._connection.connected)
        risks = Counter(case.incident.risk for case in pipeline.book.state.open.values())
        metrics.incidents_open.labels("medium").set(risks["medium"])
        metrics.incidents_open.labels("high").set(risks["high"])
        self._copy("drift", pipeline.drift.events, metrics.drift)
        self._copy("overflow", pipeline.book.overflow, metrics.incident_overflow)
        for name, count in pipeline.detectors.failures.items():
            self._copy(f"detector {name}", count, metrics.detector_failures.labels(name))
        if (model := pipeline.models.risk.name if pipeline.models.risk else ONLINE) != self._model:
            self._model = model
            metrics.model.clear()
            metrics.model.labels(model).set(1)
        if abs(now - self._counted_at) >= SERIES_EVERY:
            self._counted_at = now
            is_learning = pipeline.bank.learning()
            ready = int(np.count_nonzero(~is_learning))
            metrics.series.labels("ready").set(ready)
            metrics.series.labels("learning").set(len(is_learning) - len(pipeline.bank.state.free) - ready)

    def _copy(self, name: str, count: int, counter: prometheus_client.Counter) -> None:
        counter.inc(count - self._copied[name])
        self._copied[name] = count
