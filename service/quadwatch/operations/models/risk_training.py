"""Gathers a site's history and verdicts from the store, for the risk model's training."""

from collections import defaultdict
from functools import partial

import numpy as np

from quadwatch.detect.numeric.records import BROKEN
from quadwatch.domain.arrays import Array
from quadwatch.domain.incidents import Incident
from quadwatch.domain.models import TrainingRequest, TrainingResult
from quadwatch.domain.times import DAY, HOUR
from quadwatch.inventory.traits import may_count, traits_of
from quadwatch.operations.verdicts import verdicts
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.risk.training import risk_job
from quadwatch.risk.training.examples import History, VerdictExample
from quadwatch.settings import Settings
from quadwatch.store import checkpoints, history, incidents, models
from quadwatch.store.database import Database

LOOK_BACK = 28 * DAY
MAX_SERIES = 96
MAX_READINGS = 20_000  # of one series. A faster one gives fewer days: thinning it would change its features
MAX_TOTAL_READINGS = 500_000
LEAST_READINGS = 50


def train(db: Database, settings: Settings, request: TrainingRequest) -> TrainingResult:
    pipeline = Pipeline(settings, partial(models.artifact, db))
    checkpoints.restore(db, pipeline, [pipeline.registry, pipeline.inventory, pipeline.models])
    standing = verdicts.standing(db)
    judged = [
        VerdictExample(incident.features, incident.kind, is_fault)
        for incident_id, is_fault in sorted(standing.items())
        if (incident := incidents.get(db, incident_id))
    ]
    histories = _histories(db, pipeline, request.time, standing)
    return risk_job.train(
        histories, judged, None if request.force else pipeline.models.risk, settings.balance, int(request.time)
    )


def _histories(db: Database, pipeline: Pipeline, until: float, standing: dict[str, bool]) -> list[History]:
    since, bank = until - LOOK_BACK, pipeline.bank
    firsts: dict[int, float] = {}  # of the series that may be trained on, by index
    for start, records in checkpoints.series_records(db):
        bank.series = records
        firsts |= {start + index: bank.first_time(index) for index in bank.trainable(since).tolist()}
    chosen = np.random.default_rng(int(until)).permutation(list(firsts))[:MAX_SERIES].tolist()
    wanted = set(chosen)
    names = {
        index: (device.name, attribute)
        for device in pipeline.site.devices.values()
        for attribute, index in device.series.items()
        if index in wanted
    }
    by_device: defaultdict[str, list[Incident]] = defaultdict(list)
    for incident in incidents.since(db, since):
        for device in incident.devices if standing.get(incident.id, incident.status == "firing") else ():
            by_device[device].append(incident)
    histories = []
    for index in chosen:  # one at a time, to bound the memory
        readings = history.read(db, [index], max(since, firsts[index]), until)[index]
        readings = readings[readings["slot"] != BROKEN][-MAX_READINGS:]
        readings["time"] = np.maximum.accumulate(readings["time"])  # as the kernel takes late readings
        if len(readings) >= LEAST_READINGS:
            device, attribute = names[index]
            excluded = _excluded(readings["time"], [i for i in by_device[device] if _involves(i, device, attribute)])
            meaning = pipeline.inventory.meaning(device, attribute)
            histories.append(History(readings, excluded, traits_of(meaning), may_count(meaning)))
        if sum(len(each.readings) for each in histories) >= MAX_TOTAL_READINGS:
            break
    return histories


def _involves(incident: Incident, device: str, attribute: str) -> bool:
    named = {piece.attribute for piece in incident.evidence if piece.device == device}
    return incident.status == "firing" or not named or attribute in named


def _excluded(times: Array, involved: list[Incident]) -> Array:
    excluded = np.zeros(len(times), bool)
    for incident in involved:
        excluded |= (times >= incident.starts_at - HOUR) & (times <= (incident.ends_at or np.inf))
    return excluded
