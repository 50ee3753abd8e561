import subprocess
import sys

import pytest

PLACES = {
    "a callback": "ctypes.CFUNCTYPE(None)(stop)()",
    "a finalizer": "type('Doomed', (), {'__del__': lambda _: stop()})()",
    "exec": "exec('stop()')",
    "the compiler": "exec('stop()', {'__name__': 'llvmlite.binding.ffi', 'stop': stop})",
}
PROGRAM = """
import ctypes, signal, time
from quadwatch.cli.stopping import Stopped, stoppable

def stop():
    signal.raise_signal(signal.{name})

try:
    with stoppable():
        {place}
        time.sleep(30)
except Stopped:
    print("stopped")
"""


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
@pytest.mark.parametrize("place", PLACES)
def test_a_stop_is_not_lost_wherever_it_falls(place, name):
    program = PROGRAM.format(name=name, place=PLACES[place])
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "stopped\n", "")
