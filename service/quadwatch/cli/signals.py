"""What signals do to `quadwatch run`, from its first moment."""

import os
import signal
from collections.abc import Callable
from types import FrameType
from typing import Self


class Signals:
    """SIGTERM and SIGINT stop the gateway, and SIGHUP reloads it."""

    def __init__(self) -> None:
        # Until the gateway runs it has acknowledged nothing, and its folder is safe against an end at any point.
        # An exception would be slower, and a compiler's or database's callback could swallow it.
        self._stop: Callable[[], None] = lambda: os._exit(0)
        self._reload: Callable[[], None] | None = None
        self._missed_reload = False

    def __enter__(self) -> Self:
        numbers = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
        self._before = {number: signal.signal(number, self._handle) for number in numbers}
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error:  # otherwise the process is ending well, and a late signal must not change its exit code
            for number, handler in self._before.items():
                signal.signal(number, handler)

    def hand_over(self, stop: Callable[[], None], reload: Callable[[], None]) -> None:
        self._stop, self._reload = stop, reload
        if self._missed_reload:  # the settings may have been read before they were changed
            reload()

    def _handle(self, number: int, _: FrameType | None) -> None:
        if number != signal.SIGHUP:
            self._stop()
        elif self._reload:
            self._reload()
        else:
            self._missed_reload = True
