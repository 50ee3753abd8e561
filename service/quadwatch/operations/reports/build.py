"""A report on a data folder. It only reads, and needs no running gateway."""

from contextlib import suppress
from functools import partial

from quadwatch.operations.notify import silences
from quadwatch.operations.reports.gathering import gather
from quadwatch.operations.reports.report import Report
from quadwatch.operations.reports.summary import Period
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from quadwatch.store import checkpoints, models, rejections
from quadwatch.store.database import Database


def build_report(db: Database, settings: Settings, since: float, until: float, building: str | None = None) -> Report:
    known = Pipeline(settings, partial(models.artifact, db))
    with suppress(checkpoints.Unusable):  # the incidents are still worth telling
        checkpoints.restore(db, known)
    material = gather(db, known, since, until, building)
    for silence in silences.active(db, until):
        material.note("silenced", [f"{silence.scope}: {silence.reason}".removesuffix(": ")])
    for rejection in rejections.latest(db) if building is None else ():
        if since <= rejection.received <= until:
            material.note_rejection(rejection)
    return Period(settings, since, until).report(material, building=building)
