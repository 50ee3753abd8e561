"""What else is stored with every batch, in the same transaction, in `run` and `replay` alike."""

from collections.abc import Callable

from quadwatch.pipeline.pipeline import Output
from quadwatch.runtime.auditing import record_audit
from quadwatch.runtime.feedback import record_feedback
from quadwatch.store.database import Database

RECORDERS: tuple[Callable[[Database, Output], None], ...] = (
    record_feedback,
    record_audit,
)
