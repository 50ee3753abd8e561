"""Makes a checkpoint, at once or in steps between batches.

The state of a large site takes seconds to write. For a live gateway a forked child writes it: the child sees the
memory as it was at the fork, at no cost but the pages that change meanwhile.
"""

import gc
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from quadwatch.domain.arrays import Array
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.relearning import Relearning
from quadwatch.store import checkpoints, history, log, series_writing
from quadwatch.store.database import Database, folder_of, transaction
from quadwatch.store.folder import create_private, sync

STEP_TIME = 0.005
CHILD_TIME_LIMIT = 600.0
_OTHER_FAILURE = 255

Steps = Generator[None, None, None]


def save(db: Database, pipeline: Pipeline, relearning: Relearning, readings: Sequence[Array], in_child: bool) -> Steps:
    """Begin it only when all that the pipeline has seen is committed. Closing it early leaves the old checkpoint."""
    at, folder = log.end(db), folder_of(db)
    if at == checkpoints.position(db):
        return
    target, write = checkpoints.path(folder, at), partial(checkpoints.write, pipeline=pipeline, also=[relearning])
    tables = _write_tables(db, pipeline, relearning.state.waiting.copy(), readings)
    try:
        with create_private(target) as file:
            if in_child:
                with _child(file, write) as writing:
                    yield
                    yield from tables
                    yield from writing
            else:
                write(file)
                yield from tables
        sync(folder)
        with transaction(db):
            checkpoints.register(db, at)
    except BaseException:
        target.unlink(missing_ok=True)
        raise
    for leftover in checkpoints.leftovers(db):
        # The disk frees a large file slowly, when its last reader closes it.
        reader = leftover.open("rb")
        leftover.unlink()
        threading.Thread(target=reader.close, daemon=True).start()


def write_history(db: Database, readings: Sequence[Array]) -> Steps:
    """It counts from the next checkpoint on."""
    return _in_transactions(db, map(partial(history.add, db), history.chunks(readings)))


def _write_tables(db: Database, pipeline: Pipeline, waiting: dict[str, float], readings: Sequence[Array]) -> Steps:
    yield from write_history(db, readings)
    yield from _in_transactions(db, series_writing.update(db, pipeline, waiting))


def _in_transactions(db: Database, work: Iterator[None]) -> Steps:
    """Each step commits as many pieces of the work as fit into STEP_TIME."""
    has_more = True
    while has_more:
        deadline = time.monotonic() + STEP_TIME
        with transaction(db):
            has_more = any(time.monotonic() > deadline for _ in work)
        yield


@contextmanager
def _child(file: BinaryIO, write: Callable[[BinaryIO], None]) -> Iterator[Steps]:
    """Gives the steps that wait for it."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # it uses nothing of other threads
        pid = os.fork()
    if not pid:
        os._exit(_write_as_child(file, write))
    ended = 0

    def wait() -> Steps:
        nonlocal ended
        deadline = time.monotonic() + CHILD_TIME_LIMIT
        while not (outcome := os.waitpid(pid, os.WNOHANG))[0]:
            if time.monotonic() > deadline:
                raise TimeoutError("the checkpoint's writer took too long")
            yield
        ended, code = outcome[0], os.waitstatus_to_exitcode(outcome[1])
        if 0 < code < _OTHER_FAILURE:
            raise OSError(code, os.strerror(code))
        if code:
            raise ChildProcessError("the checkpoint's writer died")

    try:
        yield wait()
    finally:
        if not ended:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _write_as_child(file: BinaryIO, write: Callable[[BinaryIO], None]) -> int:
    try:
        gc.disable()
        # It must not keep the folder's lock or a socket open after the gateway is gone.
        os.closerange(3, file.fileno())
        os.closerange(file.fileno() + 1, min(os.sysconf("SC_OPEN_MAX"), 1 << 16))
        os.nice(5)
        write(file)
    except BaseException as error:
        return getattr(error, "errno", None) or _OTHER_FAILURE
    return 0
