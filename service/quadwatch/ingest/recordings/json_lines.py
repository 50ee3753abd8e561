"""JSON Lines: messages as `mosquitto_sub -F %j` and `quadwatch record` write them, or exported rows."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

import msgspec

from quadwatch.domain.rows import Message, Row
from quadwatch.ingest.decoders.families.activity_row import message_kind
from quadwatch.ingest.decoders.stamps import epoch
from quadwatch.ingest.decoders.values import as_name, from_json
from quadwatch.ingest.recordings.lines import pieces
from quadwatch.ingest.recordings.record import Record, broken, utf8
from quadwatch.ingest.recordings.source import Source


class _Line(msgspec.Struct, gc=False):
    tst: float | str
    topic: str
    payload: Any = None
    payload_b64: str | None = None
    payloadlen: int = 0
    retain: bool | int | None = False


_NO_RECORD = re.compile(r"[\s\0\x1a]*+(?:$|#|//|```)")
_decoder = msgspec.json.Decoder(_Line)


def line_of(message: Message) -> bytes:
    """Keeps every byte of the payload."""
    line: dict[str, Any] = {"tst": message.received, "topic": message.topic, "retain": int(message.retain)}
    try:
        line["payload"] = message.payload.decode()
    except UnicodeDecodeError:
        line["payload_b64"] = b64encode(message.payload).decode()
    return msgspec.json.encode(line) + b"\n"


def records(source: Source, tz: tzinfo) -> Iterator[list[Record]]:
    for piece in pieces(source):
        try:
            yield [
                Record(line.tst, line.topic, line.payload.encode(), bool(line.retain))
                if type(line.tst) is float
                and line.tst < 1e11
                and type(line.payload) is str
                and not line.payloadlen
                and not line.payload_b64
                else _message(line, tz)
                for line in _decoder.decode_lines(piece)
            ]
        except (ValueError, RecursionError):
            yield [_carefully(text, tz) for text in piece.split("\n") if not _NO_RECORD.match(text)]


def _carefully(text: str, tz: tzinfo) -> Record:
    try:
        fields = json.loads(
            text.lstrip("\ufeff").rstrip(", "), strict=False
        )  # unlike msgspec, it lets stray bytes through
        if not isinstance(fields, dict):
            return broken("the line is not a JSON object")
        fields = {key.strip().lower(): value for key, value in fields.items()}
        if "attribute" in fields and "topic" not in fields:
            return _row(fields, tz)
        fields["tst"] = next((fields[key] for key in ("tst", "timestamp", "time") if key in fields), None)
        if fields["tst"] is None or not isinstance(fields.get("topic"), str):
            return broken("the line needs `tst` and `topic`")
        fields["topic"] = utf8(fields["topic"])
        if isinstance(fields.get("retain"), str):
            fields["retain"] = from_json(fields["retain"])
        return _message(msgspec.convert(fields, _Line, strict=False), tz)
    except json.JSONDecodeError as error:
        return broken(f"the line is not JSON: {error.msg}, column {error.colno}")
    except (ValueError, RecursionError) as error:
        return broken(f"the line cannot be used: {type(error).__name__ if isinstance(error, UnicodeError) else error}")


def _message(line: _Line, tz: tzinfo) -> Record:
    if (time := epoch(line.tst, tz)) is None:
        return broken("`tst` is neither an epoch nor an ISO 8601 time")
    if line.payload_b64:
        payload = b64decode("".join(line.payload_b64.split()), validate=True)
    elif isinstance(line.payload, str):
        payload = line.payload.encode(errors="surrogateescape")
    else:
        payload = b"" if line.payload is None else msgspec.json.encode(line.payload)
    if line.payloadlen > len(payload) + 1 and _is_cut(line, payload):  # one byte more is a C string's end
        detail = f"mosquitto_sub kept {len(payload)} of {line.payloadlen} bytes; `quadwatch record` keeps them all"
        return Record(time, line.topic, problem=("cut_payload", detail))
    return Record(time, line.topic, payload, bool(line.retain))


def _is_cut(line: _Line, payload: bytes) -> bool:
    """With %J the length is of the JSON as it was sent. JSON and JPEG show by themselves whether they are of use."""
    if line.payload is None:
        return line.payloadlen != len("null")
    return (
        isinstance(line.payload, str)
        and not payload.startswith((b"{", b"[", b"\xff\xd8\xff"))
        and line.payloadlen not in (len(msgspec.json.encode(utf8(line.payload))), len(json.dumps(line.payload)))
    )


def _row(fields: dict[str, Any], tz: tzinfo) -> Record:
    def name(key: str) -> str | None:
        return utf8(as_name(fields.get(key)) or "") or None

    time, device, attribute = epoch(fields.get("timestamp"), tz), name("device"), name("attribute")
    if time is None or not device or not attribute:
        return broken("a row needs a `timestamp`, a `device` and an `attribute`")
    value, activity = fields.get("value"), name("activity")
    value = activity if activity and value == activity else from_json(utf8(value) if isinstance(value, str) else value)
    kind = message_kind(name("message"))
    rows = [] if value is None else [Row(time, attribute, value, kind, name("principal"), activity)]
    return Record(time, device, rows=rows)
