"""The training jobs."""

import logging
from collections.abc import Callable
from pkgutil import resolve_name
from typing import NamedTuple

from quadwatch.detect.joint.ensembles import JOINT_JOB
from quadwatch.domain.events import TrainingEnded
from quadwatch.domain.models import RISK_JOB, TrainingRequest, TrainingResult
from quadwatch.settings import Settings
from quadwatch.store import models
from quadwatch.store.database import Database, transaction

log = logging.getLogger(__name__)


class Job(NamedTuple):
    prefix: str  # of its models' names
    function: str  # imported only where training happens

    def run(self, db: Database, settings: Settings, request: TrainingRequest) -> TrainingResult:
        """It sees the data folder as of a checkpoint made after the request."""
        function: Callable[[Database, Settings, TrainingRequest], TrainingResult] = resolve_name(self.function)
        return function(db, settings, request)


JOBS = {
    RISK_JOB: Job("dart", "quadwatch.operations.models.risk_training:train"),
    JOINT_JOB: Job("ensemble", "quadwatch.operations.models.joint_training:train"),
}


def finish(db: Database, request: TrainingRequest, result: TrainingResult, now: float) -> TrainingEnded:
    """Store a run, and return the event that tells the pipeline."""
    with transaction(db):
        name = models.add(db, JOBS[request.job].prefix, request, result)
    log.info("Model %s %s: %s", name, result.outcome, result.reason)
    return TrainingEnded(now, request.job, name if result.outcome == "promoted" else None, result.reason)
