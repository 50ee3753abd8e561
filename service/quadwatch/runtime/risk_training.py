"""Gathers a site's history from the store, for the risk model's training."""

from collections import defaultdict
from functools import partial

import numpy as np

from quadwatch.detectors.numeric import layout as at
from quadwatch.domain.models import TrainingRequest, TrainingResult
from quadwatch.domain.times import DAY, HOUR
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from quadwatch.store import checkpoints, history, incidents, models
from quadwatch.store.database import Database
from quadwatch.training import risk_job
from quadwatch.training.examples import History

LOOK_BACK = 28 * DAY
MOST_SERIES = 128
MOST_READINGS = 8_000  # of one series; a faster one is thinned


def train(db: Database, settings: Settings, request: TrainingRequest) -> TrainingResult:
    pipeline = Pipeline(settings, partial(models.artifact, db))
    checkpoints.restore(db, pipeline)
    seed = int(request.time)
    return risk_job.train(_histories(db, pipeline, request.time, np.random.default_rng(seed)), pipeline.model, seed)


def _histories(db: Database, pipeline: Pipeline, until: float, rng: np.random.Generator) -> list[History]:
    bank = pipeline.bank.series
    owners = {
        index: device
        for device in pipeline.site.devices.values()
        for index in device.series.values()
        if index >= 0
        and bank[index]["role"] == at.MEASURED
        and bank[index]["stage"] == at.MATURE
        and device.last_seen > until - LOOK_BACK
    }
    chosen = rng.permutation(sorted(owners))[:MOST_SERIES].tolist()
    spans = defaultdict(list)
    for incident in incidents.since(db, until - LOOK_BACK):
        for device in incident.devices:
            spans[device].append((incident.starts_at - HOUR, incident.ends_at))
    histories = []
    for index, readings in history.read(db, chosen, until - LOOK_BACK, until).items():
        readings = readings[readings["time"] >= bank[index]["first"]]
        readings = readings[:: len(readings) // MOST_READINGS + 1]
        suspect = np.zeros(len(readings), bool)
        is_open = suspect.copy()
        for start, end in spans[owners[index].name]:
            (suspect if end else is_open)[(readings["time"] >= start) & (readings["time"] <= (end or until))] = True
        if len(readings) >= 50:
            histories.append(History(readings, suspect, is_open))
    return histories
