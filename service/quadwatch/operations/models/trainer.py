"""Runs training jobs in another process, one at a time, while ingest goes on."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from importlib import import_module
from multiprocessing.connection import Connection

from quadwatch.domain.events import TrainingEnded
from quadwatch.domain.models import TrainingRequest, TrainingResult
from quadwatch.metrics import Metrics
from quadwatch.operations.models.jobs import JOBS, finish
from quadwatch.operations.service import Service, Submit
from quadwatch.settings import Settings
from quadwatch.store import checkpoints, log
from quadwatch.store.database import Database, open_for_reading

logger = logging.getLogger(__name__)

TIME_LIMIT = 15 * 60.0


class _Run:
    """A thread waits for the answer, so that a trainer that hangs half-way through it holds up nothing."""

    def __init__(self, settings: Settings, request: TrainingRequest) -> None:
        self.request, self._deadline = request, time.monotonic() + TIME_LIMIT
        self._result: TrainingResult | None = None
        context = multiprocessing.get_context("spawn")
        answer, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_train, args=(settings, request, sender), daemon=True)
        with sender:
            self._process.start()
        threading.Thread(target=self._wait, args=(answer,), name="trainer", daemon=True).start()
        logger.info("Training the %s model in process %d: %s", request.job, self._process.pid, request.reason)

    def result(self) -> TrainingResult | None:
        if self._result is None and time.monotonic() > self._deadline:
            return TrainingResult("failed", "the trainer took too long")
        return self._result

    def end(self) -> None:
        self._process.kill()  # not joined: the next start collects it

    def _wait(self, answer: Connection) -> None:
        with answer:
            try:
                self._result = answer.recv()
            except (EOFError, OSError):
                self._result = TrainingResult("failed", "the trainer died")


class Trainer(Service):
    def __init__(
        self,
        db: Database,
        settings: Settings,
        metrics: Metrics,
        submit: Submit,
        requests: Callable[[], Iterable[TrainingRequest]],
        ask_for_checkpoint: Callable[[], None],
    ) -> None:
        self._db, self._settings, self._metrics, self._submit = db, settings, metrics, submit
        self._requests, self._ask_for_checkpoint = requests, ask_for_checkpoint
        self._run: _Run | None = None
        self._asked_at: int | None = None  # the log position when the request was noticed
        self._ending: TrainingEnded | None = None  # stored as a run, and not yet told to the pipeline

    def poll(self, now: float) -> None:
        if self._run and (result := self._run.result()):
            self._ending = finish(self._db, self._run.request, result, now)
            self._metrics.retrains.labels(result.outcome).inc()
            self.close()
        if ending := self._ending:
            # If the pipeline cannot take the model, the next poll ends the request without it.
            self._ending = TrainingEnded(now, ending.job, None, "it could not be loaded") if ending.model else None
            self._submit([ending])
            self._ending = None
        elif not self._run and (request := next(iter(self._requests()), None)):
            self._start_once_saved(request)

    def reconfigure(self, settings: Settings) -> None:
        self._settings = settings

    def close(self) -> None:
        if self._run:
            self._run.end()
            self._run = None

    def _start_once_saved(self, request: TrainingRequest) -> None:
        if self._asked_at is None:
            self._asked_at = log.end(self._db)
        if checkpoints.position(self._db) < self._asked_at:
            self._ask_for_checkpoint()
        else:
            self._run, self._asked_at = _Run(self._settings, request), None
            threading.Thread(target=import_module, args=("lightgbm",), name="warm-up").start()  # it takes a second


def _train(settings: Settings, request: TrainingRequest, sender: Connection) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # these are for the gateway, which ends this process
        signal.signal(number, signal.SIG_IGN)
    os.nice(19)
    threading.Thread(target=_end_with_the_gateway, daemon=True).start()
    try:
        with closing(open_for_reading(settings.data_dir)) as db:
            db.execute("BEGIN")  # one snapshot, while the gateway writes on
            result = JOBS[request.job].run(db, settings, request)
    except Exception as error:
        logger.exception("Training failed")
        result = TrainingResult("failed", f"{type(error).__name__}: {error}")
    sender.send(result)


def _end_with_the_gateway() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
