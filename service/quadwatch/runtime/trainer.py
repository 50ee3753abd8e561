"""Runs training jobs in another process, one at a time, while ingest goes on."""

import multiprocessing
import os
import signal
import time
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from quadwatch.domain.models import TrainingRequest, TrainingResult
from quadwatch.runtime.jobs import JOBS
from quadwatch.runtime.service import Service
from quadwatch.settings import Settings
from quadwatch.store.database import open_for_reading

TIME_LIMIT = 15 * 60.0


@dataclass
class _Run:
    request: TrainingRequest
    process: BaseProcess
    answer: Connection
    deadline: float


class Trainer(Service):
    _run: _Run | None = None

    def poll(self, now: float) -> None:
        if self._run is None:
            if request := next(iter(self.gateway.engine.pipeline.state.requests.values()), None):
                self._start(request)
        elif result := _result(self._run):
            request = self._run.request
            self.close()
            self.gateway.metrics.retrains.labels(result.outcome).inc()
            self.gateway.handle([self.gateway.engine.finish_training(request, result, now)])

    def close(self) -> None:
        if self._run:
            self._run.process.kill()
            self._run.process.join()
            self._run.answer.close()
            self._run = None

    def _start(self, request: TrainingRequest) -> None:
        self.gateway.engine.checkpoint()
        context = multiprocessing.get_context("spawn")
        answer, sender = context.Pipe(duplex=False)
        process = context.Process(target=_train, args=(self.gateway.settings, request, sender), daemon=True)
        process.start()
        sender.close()
        self._run = _Run(request, process, answer, time.monotonic() + TIME_LIMIT)


def _result(run: _Run) -> TrainingResult | None:
    if not run.answer.poll():
        return TrainingResult("failed", "the trainer took too long") if time.monotonic() > run.deadline else None
    try:
        result: TrainingResult = run.answer.recv()
    except (EOFError, OSError):
        return TrainingResult("failed", "the trainer died")
    return result


def _train(settings: Settings, request: TrainingRequest, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the gateway, which then ends this process
    os.nice(10)
    with closing(open_for_reading(settings.data_dir)) as db:
        db.execute("BEGIN")  # one snapshot, while the gateway writes on
        sender.send(JOBS[request.job].run(db, settings, request))
