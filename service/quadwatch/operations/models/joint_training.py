"""Fits an ensemble for each panel, on the rows that it gathered outside incidents."""

from functools import partial
from typing import cast

import numpy as np

from quadwatch.detect.joint.ensembles import SAMPLE_EVERY, Ensembles, Fitted, Samples
from quadwatch.detect.joint.judge import WARM_UP
from quadwatch.domain.arrays import Array
from quadwatch.domain.incidents import Incident
from quadwatch.domain.models import TrainingRequest, TrainingResult
from quadwatch.domain.times import DAY, HOUR
from quadwatch.methods.contract import standardiser
from quadwatch.methods.ensemble import Ensemble
from quadwatch.methods.packing import pack
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from quadwatch.settings.joint import Combiner
from quadwatch.store import checkpoints, incidents, models
from quadwatch.store.database import Database

LEAST_ROWS = int(3 * DAY / SAMPLE_EVERY)
MAX_EXAMPLES = 256
PATIENCE = 1.5  # times the longest anomalous episode in the training rows


def train(db: Database, settings: Settings, request: TrainingRequest) -> TrainingResult:
    pipeline = Pipeline(settings, partial(models.artifact, db))
    checkpoints.restore(db, pipeline, [pipeline.registry, pipeline.detectors.joint])
    judge = pipeline.detectors.joint.judge
    if not isinstance(judge, Ensembles):
        return TrainingResult("refused", f"joint_method is {settings.joint_method}, which is no ensemble")
    return fit_all(judge, incidents.since(db, request.time - 60 * DAY), request.time)


def fit_all(judge: Ensembles, past: list[Incident], until: float) -> TrainingResult:
    combiner, fitted = cast(Combiner, judge.site.settings.joint_method), {}
    for number, samples in judge.learned.samples.items():
        devices = set(judge.roster.panels[number].devices)
        quiet = (samples.times > 0) & (samples.times <= until)
        for incident in past:
            if not devices.isdisjoint(incident.devices):
                quiet &= (samples.times < incident.starts_at - HOUR) | (samples.times > (incident.ends_at or np.inf))
        if samples.count * SAMPLE_EVERY >= WARM_UP and (one := _fit(samples, quiet, combiner)):
            fitted[number] = one
    if not fitted:
        return TrainingResult("refused", "no zone has three quiet days with two readings or more")
    return TrainingResult(
        "promoted", f"zones with an ensemble: {len(fitted)}", pack(fitted), {"ensembles": len(fitted)}
    )


def _fit(samples: Samples, quiet: Array, combiner: Combiner) -> Fitted | None:
    order = np.flatnonzero(quiet)[np.argsort(samples.times[quiet])]
    present = np.isfinite(samples.rows[order])
    columns = np.flatnonzero(present.sum(axis=0) >= 0.8 * len(order))
    order = order[present[:, columns].all(axis=1)]
    if len(order) < LEAST_ROWS or len(columns) < 2:
        return None
    rows = samples.rows[np.ix_(order, columns)].astype(float)
    mean, scale = standardiser(rows)
    rows = (rows - mean) / scale
    ensemble = Ensemble.fit(rows, combiner, seed=0)
    scores = ensemble.score(rows)
    edges = np.flatnonzero(np.diff(scores > ensemble.threshold, prepend=False, append=False))
    longest = int(np.diff(edges)[::2].max(initial=0)) * float(np.median(np.diff(samples.times[order])))
    examples = np.random.default_rng(0).permutation(np.unique(rows, axis=0))[:MAX_EXAMPLES]
    serials = tuple(samples.serials[column] for column in columns)
    return Fitted(serials, mean, scale, examples, ensemble, float(np.median(scores)), PATIENCE * longest)
