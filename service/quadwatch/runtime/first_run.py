"""The first run after an install compiles for seconds. Two processes share that work."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

from quadwatch.detect import numeric
from quadwatch.detect.numeric.bank import Bank
from quadwatch.detect.rules.frames import compile_kernel
from quadwatch.methods.compiled import awaits_compiling

_COMPILE_LONGEST = "from quadwatch.detect.numeric import bank; bank.compile_own_kernel()"


def compile_side_by_side() -> None:
    """Both fill the cache. What the other process leaves undone is compiled here when it is needed."""
    if not awaits_compiling(Path(numeric.__file__).parent):
        return
    # In a session of its own, since Ctrl-C is for this process.
    with subprocess.Popen([sys.executable, "-P", "-c", _COMPILE_LONGEST], start_new_session=True) as other:
        try:
            load_libraries()
            other.wait()
        finally:
            other.kill()


def load_libraries() -> None:
    """What is slow to load and needed soon, other than the longest kernel."""
    Bank().compare_nothing()
    compile_kernel()
    for module in ("river.drift", "quadwatch.risk.training.risk_job"):
        import_module(module)
