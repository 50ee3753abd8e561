"""Where a backtest's jobs run: here, on this machine's other cores, or on a Dask cluster."""

import atexit
import gc
import multiprocessing
import os
import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, Protocol
from warnings import filterwarnings

from quadwatch.backtest.job import Job
from quadwatch.detect.numeric.bank import compile_own_kernel
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.operations.reports.report_data import ReportData
from quadwatch.runtime.first_run import load_libraries
from quadwatch.runtime.garbage import YOUNG_OBJECTS

CONNECT_TIME = 15.0
SHARE_BYTES = 40_000_000  # of files, which hold about the smallest share or more
Done = Iterator[tuple[int, ReportData]]  # each with its job's place, as they finish


class Workers(Protocol):
    is_local: bool

    def run(self, jobs: Iterable[Job], count: int) -> Done: ...


class Cores:
    is_local = True

    def __init__(self, most: int | None = None) -> None:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._most = most or usable or 1
        self._started: Executor | None = None

    @contextmanager
    def started_for(self, files: Iterable[Path]) -> Iterator["Cores"]:
        """Reading takes one core. On the others, the workers that such files need load their libraries meanwhile."""
        size = min(self._most, sum(file.stat().st_size for file in files) // SHARE_BYTES)
        with _pool(self._most) if size > 1 else nullcontext() as self._started:
            if self._started:
                for _ in range(size):
                    self._started.submit(_load_libraries)
            yield self

    def run(self, jobs: Iterable[Job], count: int) -> Done:
        size = min(self._most, count)
        if size <= 1 and not self._started:
            yield from enumerate(map(Job.run, jobs))
            return
        with nullcontext(self._started) if self._started else _pool(size) as pool:
            yield from _in_turn(pool, jobs, size + 1)


class Cluster:
    """Dask decides where a job runs, and runs it again if its worker dies."""

    is_local = False

    def __init__(self, client: Any) -> None:
        self._client = client

    def run(self, jobs: Iterable[Job], count: int) -> Done:
        from distributed import KilledWorker

        filterwarnings("ignore", "Sending large graph")  # data that is scattered instead is lost with its worker
        try:
            threads = sum(self._client.nthreads().values())
            yield from _in_turn(self._client.get_executor(pure=False), jobs, 2 * max(threads, 1))
        except KilledWorker:
            raise QuadwatchError("one share's workers died again and again; they may need more memory") from None


@contextmanager
def cluster(address: str) -> Iterator[Cluster]:
    if not find_spec("distributed"):
        raise UsageError("--scheduler needs Dask; install quadwatch[cluster], here and on the workers")
    distributed = import_module("distributed")
    try:
        client = distributed.Client(address, timeout=CONNECT_TIME, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise QuadwatchError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        client.wait_for_workers(1, CONNECT_TIME)
    except TimeoutError:
        client.close()
        raise QuadwatchError(f"the Dask cluster at {address} has no workers") from None
    with client:
        yield Cluster(client)


@contextmanager
def _pool(size: int) -> Iterator[Executor]:
    """It starts a process only when there is work for one."""
    others, fresh = set(multiprocessing.active_children()), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(size, fresh, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            yield pool
        except BaseException as error:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()  # or the pool would wait for its long jobs
            if isinstance(error, BrokenExecutor):
                raise QuadwatchError("a worker died, perhaps for want of memory; try fewer --workers") from None
            raise


def _load_libraries() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or the last collections walk them all
    compile_own_kernel()
    load_libraries()


def _in_turn(executor: Executor, jobs: Iterable[Job], at_once: int) -> Done:
    """A job holds its data, so only a few are made at a time."""
    waiting, running = enumerate(jobs), dict[Future[ReportData], int]()
    while True:
        running |= {executor.submit(Job.run, job): place for place, job in islice(waiting, at_once - len(running))}
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()
