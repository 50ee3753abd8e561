"""The training jobs."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import NamedTuple

from quadwatch.detectors.joint.ensembles import JOINT_JOB
from quadwatch.domain.models import RISK_JOB, TrainingRequest, TrainingResult
from quadwatch.settings import Settings
from quadwatch.store.database import Database


class Job(NamedTuple):
    prefix: str  # of its models' names
    function: str  # imported only where training happens

    def run(self, db: Database, settings: Settings, request: TrainingRequest) -> TrainingResult:
        """It sees the data folder as of a checkpoint made after the request."""
        function: Callable[[Database, Settings, TrainingRequest], TrainingResult] = resolve_name(self.function)
        return function(db, settings, request)


JOBS = {
    RISK_JOB: Job("dart", "quadwatch.runtime.risk_training:train"),
    JOINT_JOB: Job("ensemble", "quadwatch.runtime.joint_training:train"),
}
