"""The Python API. `import quadwatch` offers these names."""

from quadwatch.api.monitor import Monitor
from quadwatch.api.results import Alert, Evidence, Rejected, Result, Row
from quadwatch.domain.errors import QuadwatchError, UsageError

__all__ = ["Alert", "Evidence", "Monitor", "QuadwatchError", "Rejected", "Result", "Row", "UsageError"]
