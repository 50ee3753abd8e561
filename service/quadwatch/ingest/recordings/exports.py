"""Scored rows as JSON Lines or CSV. The reader takes both back."""

import csv
import io
from collections.abc import Iterable
from typing import Any

from msgspec import json

from quadwatch.domain.rows import Row
from quadwatch.ingest.recordings.cells import guard

Fields = dict[str, Any]
CSV_HEADER = ",".join(Row(0, "", 0).scored("")).encode() + b"\r\n"
as_json_lines = json.Encoder().encode_lines


def as_csv(rows: Iterable[Fields]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    return guard(value) if isinstance(value, str) else str(value).lower() if isinstance(value, bool) else value
