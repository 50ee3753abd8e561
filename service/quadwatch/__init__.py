"""Anomaly detection for a smart campus, beside its MQTT broker.

>>> import quadwatch
>>> with quadwatch.Monitor(timezone="UTC", hard_limits=[{"attribute": "temperature", "max": -15}]) as monitor:
...     result = monitor.feed([("2026-03-02T02:00:00Z", "campus/alder/101/freezer", {"temperature": -4.5})])
>>> [(incident["risk"], incident["kind"]) for incident in result.incidents]
[('high', 'limit')]
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from quadwatch.api import Alert, Evidence, Monitor, QuadwatchError, Rejected, Result, Row, UsageError

__all__ = ["Alert", "Evidence", "Monitor", "QuadwatchError", "Rejected", "Result", "Row", "UsageError"]

if not TYPE_CHECKING:  # a type checker should still see a misspelled name

    def __getattr__(name: str) -> object:
        """The pipeline takes seconds to import, and every command imports this package."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("quadwatch.api"), name)

    def __dir__() -> list[str]:
        return __all__
