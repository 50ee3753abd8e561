"""Ctrl-C and SIGTERM unwind a command that takes long, so that its temporary files are removed."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType
from typing import Any

from quadwatch.domain.errors import QuadwatchError

RETRY_SECONDS = 0.02


class Stopped(KeyboardInterrupt):
    """A plain KeyboardInterrupt that has passed through `exec` makes Python end by a signal, even if it is caught."""


@contextmanager
def stoppable() -> Iterator[None]:
    """Raises Stopped. Python drops what a callback or a finalizer raises, so there the stop is tried again."""

    def dropped(unraisable: Any) -> None:
        _stop_soon() if unraisable.exc_type is Stopped else hook(unraisable)

    before = {number: signal.signal(number, _stop) for number in (signal.SIGTERM, signal.SIGINT)}
    hook, sys.unraisablehook = sys.unraisablehook, dropped
    try:
        yield
    finally:
        sys.unraisablehook = hook
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def interruptible(advice: str) -> Iterator[None]:
    try:
        with stoppable():
            yield
    except KeyboardInterrupt:
        raise QuadwatchError(f"interrupted; {advice}") from None


def _stop(_: int, frame: FrameType | None) -> None:
    modules = (each.f_globals.get("__name__", "") for each, _ in walk_stack(frame))
    if not any(name.startswith("llvmlite.binding") for name in modules):  # the compiler must finish its callbacks
        raise Stopped
    _stop_soon()


def _stop_soon() -> None:
    threading.Timer(RETRY_SECONDS, os.kill, (os.getpid(), signal.SIGTERM)).start()
