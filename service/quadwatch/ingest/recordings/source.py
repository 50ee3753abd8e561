"""A file that can be read more than once, gzipped or not."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from quadwatch.domain.errors import QuadwatchError

HEAD = 1 << 18
_GZIP = b"\x1f\x8b"


class _Unzipped(io.RawIOBase):
    """A gzipped file that ends early, as one still being written does, keeps what it has."""

    def __init__(self, raw: IO[bytes], source: "Source") -> None:
        self._file, self._source = gzip.GzipFile(fileobj=raw), source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._file.readinto1(buffer)
        except EOFError:
            self._source.is_cut = True
            return 0


@dataclass
class Source:
    path: Path
    name: str  # for messages
    encoding: str | None = None  # None: Unicode, of the kind that its first bytes show
    # What is known of a table that was converted from another form:
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    tags: dict[str, bool] = field(default_factory=dict)  # columns that name series, and whether each has several values
    is_cut: bool = False
    _raw: IO[bytes] | None = None

    @property
    def position(self) -> int:
        """How far the outermost reader has come, in bytes of the file on disk."""
        return self._raw.tell() if self._raw and not self._raw.closed else 0

    @contextmanager
    def binary(self) -> Iterator[io.BufferedReader]:
        outer = self._raw
        try:
            with self.path.open("rb") as raw:
                self._raw = outer or raw
                yield io.BufferedReader(_Unzipped(raw, self), HEAD) if raw.peek(2).startswith(_GZIP) else raw
        except (OSError, zlib.error) as error:
            raise QuadwatchError(f"cannot read {self.name}: {getattr(error, 'strerror', None) or error}") from None
        finally:
            self._raw = outer

    @contextmanager
    def text(self, errors: str = "strict", newline: str | None = "") -> Iterator[IO[str]]:
        with self.binary() as file:
            encoding = self.encoding or json.detect_encoding(file.peek(4)[:4])
            try:
                yield io.TextIOWrapper(file, encoding, errors, newline)
            except UnicodeError:
                raise QuadwatchError(
                    f"{self.name} is not {encoding.removesuffix('-sig').upper()} text; save it as CSV UTF-8, "
                    "or name its encoding, as in --encoding cp1252"
                ) from None
