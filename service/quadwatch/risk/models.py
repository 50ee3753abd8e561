"""The models in use, and the queue of trainings that have been asked for."""

import logging
from collections.abc import Callable

from msgspec import Struct

from quadwatch.domain.commands import Retrain, RollBack
from quadwatch.domain.events import Event, TrainingEnded
from quadwatch.domain.models import RISK_JOB, TrainingRequest
from quadwatch.domain.parts import Part
from quadwatch.risk.model import RiskModel

log = logging.getLogger(__name__)


class Queue(Struct):
    now: float = 0.0  # of the last change
    models: dict[str, str] = {}  # in use, by job
    requests: dict[str, TrainingRequest] = {}  # waiting for the trainer, by job
    next_request: TrainingRequest | None = None
    overruled: set[str] = set()  # jobs whose training began before a rollback


class Models(Part[Queue]):
    name, state_type = "models", Queue

    def __init__(self, artifact: Callable[[str], bytes]) -> None:
        self.state, self._artifact = Queue(), artifact
        self.risk: RiskModel | None = None

    def load(self, data: bytes) -> None:
        super().load(data)
        if (name := self.state.models.get(RISK_JOB)) and not self._use(RISK_JOB, name):
            self.state.requests[RISK_JOB] = TrainingRequest(RISK_JOB, self.state.now, "the stored model cannot be used")

    @property
    def waiting(self) -> list[TrainingRequest]:
        return list(self.state.requests.values())

    def ask(self, request: TrainingRequest) -> None:
        self.state.requests.setdefault(request.job, request)

    def apply(self, event: Event) -> None:
        state = self.state
        if isinstance(event, RollBack):
            state.now, waiting = event.time, state.requests.get(event.job)
            if waiting and not waiting.force:  # the operator's choice is the later word
                state.overruled.add(event.job)
            self._use(event.job, event.model)
        elif isinstance(event, TrainingEnded):
            state.now, is_overruled = event.time, event.job in state.overruled
            state.overruled.discard(event.job)
            state.requests.pop(event.job, None)
            if event.job == RISK_JOB and state.next_request:
                state.requests[RISK_JOB], state.next_request = state.next_request, None
            if event.model is not None and not is_overruled:
                self._use(event.job, event.model)
        elif isinstance(event, Retrain):
            request = TrainingRequest(RISK_JOB, event.time, event.reason, event.force)
            # A run that is under way began before this request, so it does not answer it.
            if RISK_JOB in state.requests and (state.next_request is None or request.force):
                state.next_request = request
            self.ask(request)

    def _use(self, job: str, name: str) -> bool:
        try:
            if job == RISK_JOB and (self.risk is None or self.risk.name != name):
                self.risk = RiskModel(name, self._artifact(name))
        except Exception as error:
            log.warning(
                "Cannot use the model %s (%s). The online detectors judge until there is a new one.", name, error
            )
            self.risk = None
            self.state.models.pop(job, None)
            return False
        self.state.models[job] = name
        return True
