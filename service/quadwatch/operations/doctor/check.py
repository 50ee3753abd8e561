"""The outcome of one of the doctor's checks."""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    name: str
    result: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    fix: str | None = None
