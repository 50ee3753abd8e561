"""The manual's figures come from the benchmarks, so none may be left behind when the code moves."""

from importlib import import_module
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in SCRIPTS.glob("benchmarks/[a-z]*.py")))
def test_a_benchmark_finds_all_that_it_imports(name, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    assert import_module(f"benchmarks.{name}").__doc__
