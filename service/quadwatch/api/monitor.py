"""The pipeline as a Python object."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from math import inf
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self, TypedDict, Unpack, cast

from msgspec import json

from quadwatch.api.frames import save_frame
from quadwatch.api.results import Alert, Result, Row
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Entry, Tick
from quadwatch.domain.incidents import Incident
from quadwatch.domain.rows import Message, Rejection
from quadwatch.domain.times import iso
from quadwatch.ingest.decoders.stamps import epoch
from quadwatch.ingest.recordings.columns import Hints
from quadwatch.ingest.recordings.reader import read
from quadwatch.ingest.recordings.record import BAD_RECORD, LATEST
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.replay import Item, Player
from quadwatch.settings.load import load
from quadwatch.store import incidents

Time = datetime | float | str  # epoch seconds, or ISO 8601 text; one with no zone is in the site's
AnyPath = str | PathLike[str]


class TableOptions(TypedDict, total=False):
    """For a table that does not tell by itself how to read it. Each is also a flag of `replay`."""

    time_column: str | Sequence[str]
    device_column: str | Sequence[str]
    attribute_column: str
    value_column: str | Sequence[str]
    ignore_column: str | Sequence[str]
    device: str
    date_order: Literal["dmy", "mdy", "ymd"]
    decimal: Literal[".", ","]
    encoding: str


class Monitor:
    """Learns from what it is fed, in time order, and gives the rows and alerts that `replay` would. It tells no one.

    `config` is a settings file, and any setting may also be given by name. With `data_dir`, what is learned is kept
    there for a later `Monitor` or for `quadwatch run`. Use it from one thread at a time, and close it.
    """

    def __init__(self, config: AnyPath | None = None, *, data_dir: AnyPath | None = None, **settings: Any) -> None:
        with ExitStack() as stack:
            # Only the argument counts: an experiment must not end up in the live gateway's folder.
            folder = Path(data_dir or stack.enter_context(TemporaryDirectory(prefix="quadwatch-")))
            self._settings = load(Path(config) if config else None, data_dir=folder, **settings)
            self._engine = stack.enter_context(closing(Engine(self._settings)))
            self._player, self._is_kept = Player(self._engine), data_dir is not None
            self._opened: ExitStack | None = stack.pop_all()

    def feed(self, messages: Iterable[tuple[Time, str, object]]) -> Result:
        """Each is a time, a topic and a payload: bytes, text, or anything that can be written as JSON."""
        return self._play([self._message(number, *message) for number, message in enumerate(messages, 1)])

    def feed_frame(self, frame: object, **options: Unpack[TableOptions]) -> Result:
        """A pandas, Polars or Arrow table, or a dict of columns, in any shape and order that a CSV file may have."""
        with TemporaryDirectory(prefix="quadwatch-") as folder:
            save_frame(frame, path := Path(folder, "frame.csv"))
            try:
                return self.feed_files(path, **(TableOptions(decimal=".") | options))
            except QuadwatchError as error:
                raise type(error)(str(error).replace(str(path), "the frame")) from None

    def feed_files(self, *paths: AnyPath, **options: Unpack[TableOptions]) -> Result:
        """Recordings or tables, merged in time order."""
        lists = ("time_column", "device_column", "value_column", "ignore_column")
        hints: dict[str, Any] = {k: [v] if k in lists and isinstance(v, str) else v for k, v in options.items()}
        return self._play(self._from_now_on(read([*map(Path, paths)], self._settings.tzinfo, hints=Hints(**hints))))

    def advance(self, time: Time) -> Result:
        """Let time pass with no message, so that silence is noticed and incidents end."""
        if (seconds := self._seconds(time)) is None:
            raise ValueError(f"{time!r} is not a time between 1970 and 2100")
        return self._play([Tick(seconds)])

    def open_incidents(self) -> list[Alert]:
        self._check_open()
        return self._alerts(incidents.since(self._engine.db, inf))

    def close(self) -> None:
        opened, self._opened = self._opened, None
        with opened or ExitStack():
            if opened and self._is_kept:
                list(self._player.finish())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _alerts(self, found: Iterable[Incident]) -> list[Alert]:
        return [cast(Alert, each.alert(self._settings.prices)) for each in found]

    def _check_open(self) -> None:
        if self._opened is None:
            raise ValueError("the monitor is closed")

    def _play(self, items: Iterable[Item]) -> Result:
        self._check_open()
        result = Result()
        try:
            for step in self._player.play(items):
                for entry in [event for event in step.output.events if isinstance(event, Entry)]:
                    result.rows += [
                        cast(Row, row.scored(entry.device) | {"record": entry.record}) for row in entry.rows
                    ]
                result.alerts += self._alerts(step.output.incidents)
                for each in step.rejections:
                    result.rejected.append({"record": each.record, "reason": each.reason, "detail": each.detail})
        except KeyboardInterrupt:  # as in a notebook: memory may be ahead of what is stored
            self._engine.reload()
            raise
        return result

    def _message(self, number: int, time: Time, topic: str, payload: object) -> Message | Rejection:
        if (seconds := self._seconds(time)) is None:
            return Rejection(
                self._engine.pipeline.state.now, "", "bad_time", "it is no time from 1970 to 2100", "", number
            )
        try:
            data = payload.encode() if isinstance(payload, str) else payload
            return Message(
                seconds, topic, bytes(data) if isinstance(data, bytes | bytearray) else _encode(data), False, number
            )
        except (TypeError, ValueError):
            return Rejection(seconds, "", BAD_RECORD, "the payload cannot be written as JSON", "", number)

    def _seconds(self, time: Time) -> float | None:
        stamp = time.isoformat() if isinstance(time, datetime) else _plain(time)
        seconds = epoch(stamp, self._settings.tzinfo, self._engine.pipeline.state.now)
        return seconds if seconds is not None and 0 <= seconds < LATEST else None

    def _from_now_on(self, items: Iterator[Message | Rejection]) -> Iterator[Message | Rejection]:
        now = self._engine.pipeline.state.now
        for item in items:
            if item.received < now and isinstance(item, Message):
                raise QuadwatchError(
                    f"the table starts at {iso(item.received)}, but the monitor has reached {iso(now)}; "
                    "feed all that overlaps in one call"
                )
            yield item


def _plain(value: Any) -> Any:
    """numpy's numbers and arrays as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def _as_json_value(value: Any) -> Any:
    if (plain := _plain(value)) is value:
        raise TypeError(type(value).__name__)
    return plain


_encode = json.Encoder(enc_hook=_as_json_value).encode
