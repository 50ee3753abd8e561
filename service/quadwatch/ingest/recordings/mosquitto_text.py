"""The text forms of `mosquitto_sub`: `-v`, and `-F '%U %r %x %t'`."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from itertools import islice

import msgspec

from quadwatch.domain.times import DAY
from quadwatch.ingest.decoders.stamps import TIME_KEYS, epoch
from quadwatch.ingest.decoders.values import from_text
from quadwatch.ingest.recordings.lines import LONGEST_LINE, pieces
from quadwatch.ingest.recordings.record import Record, broken, utf8
from quadwatch.ingest.recordings.source import Source

HEX_LINE = re.compile(r"(\d+(?:\.\d+)?) ([01]) ((?:[0-9a-fA-F]{2})*+) (.+)")
TOPIC_LINE = re.compile(r'(?!\d+/\d+/\d+)(?=[^\s,;"{\[=]*/|[^\s,;"{\[=][^,;"{\[=/]*/[^"{\[]* [{\[])[^\t]* ')
LOOK_AHEAD = 1_000
OLDEST_STAMP = 5 * 365 * DAY  # before the file was saved
_JSON_START = re.compile(r" [{\[]")


def hex_records(source: Source) -> Iterator[list[Record]]:
    for piece in pieces(source):
        yield [
            Record(float(match[1]), utf8(match[4]), bytes.fromhex(match[3]), match[2] == "1")
            if (match := HEX_LINE.fullmatch(line))
            else broken("the line is not an epoch, a retain flag, a hex payload and a topic")
            for line in piece.split("\n")
            if line.strip()
        ]


def verbose_records(source: Source, tz: tzinfo) -> Iterator[list[Record]]:
    """The form has no times. The clock follows the payloads' own stamps, or else stands at the file's time."""
    saved = source.path.stat().st_mtime

    def stamp(payload: str) -> float | None:
        body = _json(payload)
        times = (epoch(body.get(key), tz) for key in TIME_KEYS) if isinstance(body, dict) else ()
        return next((time for time in times if time and saved - OLDEST_STAMP < time < saved + DAY), None)

    early = sorted(filter(None, (stamp(payload) for _, payload in islice(_messages(source), LOOK_AHEAD))))
    clock = next((time for time in early if time > early[len(early) // 2] - 30 * DAY), saved)
    for topic, payload in _messages(source):
        if (time := stamp(payload)) and clock < time < clock + 30 * DAY:
            clock = time
        yield [Record(clock, utf8(topic), payload.encode(errors="surrogateescape"))]


def _messages(source: Source) -> Iterator[tuple[str, str]]:
    lines: list[str] = []
    size = 0
    for piece in pieces(source):
        for line in piece.split("\n"):
            if begins_message(line):
                if lines:
                    yield _split("\n".join(lines).rstrip("\n"))
                lines, size = [line], 0
            elif lines and (size := size + len(line) + 1) < LONGEST_LINE:
                lines.append(line)
    if lines:
        yield _split("\n".join(lines).rstrip("\n"))


def begins_message(line: str) -> bool:
    """A topic of one level looks like a payload's next line, unless a value follows it."""
    if TOPIC_LINE.match(line[:2_000]):
        return True
    topic, _, payload = line.partition(" ")
    is_value = payload.startswith(("{", "[", "(null)")) or not isinstance(from_text(payload or "?"), str)
    return is_value and re.fullmatch(r"[\w$.-]+", topic) is not None


def _split(text: str) -> tuple[str, str]:
    if text.rstrip().endswith(" (null)") and "\n" not in text:
        return text.rstrip().removesuffix(" (null)"), ""
    start = _JSON_START.search(text.partition("\n")[0])
    if start and (text.startswith('{"', start.end() - 1) or _json(text[start.end() - 1 :]) is not None):
        return text[: start.start()], text[start.end() - 1 :]
    topic, _, payload = text.partition(" ")
    return topic, payload


def _json(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None
