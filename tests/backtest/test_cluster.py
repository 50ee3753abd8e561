"""A backtest on a real Dask cluster of two worker processes, on loopback."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from distributed import Client, LocalCluster

from quadwatch.backtest import shares, sources, workers
from quadwatch.backtest.backtest import Trial, backtest
from quadwatch.domain.errors import QuadwatchError
from quadwatch.ingest.recordings.columns import Hints
from quadwatch.operations.reports import page
from quadwatch.settings import Settings
from support.freezers import DOORS, LIMIT, LIMIT_FILE, freezer
from support.processes import free_port, quadwatch, wait_for
from support.traffic import merged, write_recording

pytestmark = pytest.mark.slow


def test_a_cluster_gives_the_same_report_though_a_worker_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(shares, "SMALLEST_SHARE", 1)
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    traffic = merged(*(freezer(f"b{n}", DOORS[: n % 5], name=f"p{k}") for n in range(8) for k in range(10)))
    source = partial(sources.from_files, [path := write_recording(tmp_path / "past", traffic)], Hints())
    run = partial(backtest, source, [Trial("", Settings(timezone="UTC", hard_limits=[LIMIT]))])
    expected = run(workers.Cores(1))
    assert len(expected.by_building) == 6
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local, Client(local) as client:
        pids = client.run(os.getpid)
        with workers.cluster(local.scheduler_address) as cluster, ThreadPoolExecutor(1) as thread:
            running = thread.submit(run, cluster)
            wait_for(lambda: any(client.processing().values()))
            victim = next(address for address, tasks in client.processing().items() if tasks)
            os.kill(pids[victim], signal.SIGKILL)
            assert not running.done()
            assert page.as_json(running.result()) == page.as_json(expected)
        (config := tmp_path / "site.toml").write_text(LIMIT_FILE)
        done = quadwatch("backtest", path, "--config", config, "--json", "--scheduler", local.scheduler_address)
        assert set(json.loads(done.stdout)["by_building"]) >= set(expected.by_building)


def test_no_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_TIME", 0.5)
    with (
        pytest.raises(QuadwatchError, match="cannot reach a Dask scheduler"),
        workers.cluster(f"tcp://127.0.0.1:{free_port()}"),
    ):
        pass
