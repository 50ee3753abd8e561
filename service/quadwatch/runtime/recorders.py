"""What else is stored with every batch, in the same transaction, in `run` and `replay` alike."""

from collections.abc import Callable

from quadwatch.pipeline.pipeline import Output
from quadwatch.store.database import Database

RECORDERS: tuple[Callable[[Database, Output], None], ...] = ()
