"""Saves a data frame as CSV, so that it is read as any other table is. No frame library is imported for it."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def save_frame(frame: Any, path: Path) -> None:
    if isinstance(frame, Mapping):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([list(frame), *zip(*frame.values(), strict=True)])
    elif hasattr(frame, "to_csv"):  # pandas; its index is kept if it has a name or holds the times
        frame.to_csv(path, index=any(frame.index.names) or frame.index.dtype.kind == "M")
    elif hasattr(frame, "write_csv"):  # Polars
        frame.write_csv(path)
    elif hasattr(frame, "to_batches"):
        from quadwatch.ingest.recordings.converted import write_arrow

        write_arrow(frame.schema, frame.to_batches(), path)
    else:
        raise TypeError(f"expected a pandas, Polars or Arrow table, or a dict of columns; got {type(frame).__name__}")
