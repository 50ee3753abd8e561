"""Signals while the gateway starts, and accounts that have no home."""

import os
import pwd
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from quadwatch.domain.errors import UsageError
from quadwatch.settings.load import load
from support.processes import QUADWATCH, free_port


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_while_starting_ends_it_cleanly(tmp_path, number):
    os.mkfifo(config := tmp_path / "site.toml")  # it holds the start until the test has opened it
    flags = ["--config", config, "--data-dir", tmp_path / "data", "--broker", f"mqtt://127.0.0.1:{free_port()}"]
    with subprocess.Popen([*QUADWATCH, "run", *flags], stderr=subprocess.PIPE) as gateway, config.open("w"):
        gateway.send_signal(signal.SIGHUP)
        gateway.send_signal(number)
        assert (gateway.wait(120), gateway.stderr.read()) == (0, b"")


def test_settings_load_for_an_account_with_no_home(monkeypatch):
    for name in ("HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert load().data_dir.is_absolute()
    with pytest.raises(UsageError, match="give the whole path"):
        load(data_dir="~/data")


def test_kernels_compile_with_no_folder_to_cache_them_in(tmp_path):
    (blocked := tmp_path / "a file").touch()
    (script := tmp_path / "kernel.py").write_text(
        "from quadwatch.methods.compiled import compiled\nprint(compiled(lambda x: x + 1)(1))"
    )
    env = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    done = subprocess.run([sys.executable, script], env=env | {"HOME": str(blocked)}, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "2\n")
    assert "Set XDG_CACHE_HOME" in done.stderr


@pytest.mark.slow
def test_a_first_run_leaves_every_kernel_compiled_for_the_next(tmp_path):
    check = (
        "from quadwatch.runtime.first_run import *; from quadwatch.detect.numeric import bank, kernel\n"
        "from support.traffic import climate, run_online\n"
        "compile_side_by_side(); run_online(climate('room/sensor', days=1)); stats = kernel._measure.stats\n"
        "print(len(stats.cache_hits), len(stats.cache_misses), awaits_compiling(Path(numeric.__file__).parent))\n"
        "print(len(bank.predict.signatures), len(bank.add_peers.signatures))"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run([sys.executable, "-c", check], env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1 0 False\n1 1\n", "")
