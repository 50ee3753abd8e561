"""InfluxDB's line protocol, on any topic."""

import re

from quadwatch.domain.errors import Refused
from quadwatch.ingest.decoders.limits import LONGEST_TEXT
from quadwatch.ingest.decoders.payload import Family, Payload, Readings

_KEY = r"(?:[^\\ ,=\n]++|\\.)++"
_VALUE = (
    r'"(?:[^"\\]++|\\.)*+"|[-+]?(?:[0-9]++[iu]|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)'
    r"|(?i:true|false|t|f|nan|[-+]?inf)"
)
_LINE = re.compile(
    rf"(?P<measurement>(?:[^\\ ,\n]++|\\.)++)(?P<tags>(?:,{_KEY}={_KEY})*+) ++"
    rf"(?P<fields>{_KEY}=(?:{_VALUE})(?:,{_KEY}=(?:{_VALUE}))*+)(?: ++(?P<time>-?[0-9]++))?[ \t\r]*+(?:\n|\Z)"
)
_TAG, _FIELD = re.compile(rf",({_KEY})=({_KEY})"), re.compile(rf",?({_KEY})=({_VALUE})(?=,|\Z)")
_BETWEEN = re.compile(r"(?:\s++|#[^\n]*+)*+")
_ESCAPE, _TEXT_ESCAPE = re.compile(r"\\([ ,=\\])"), re.compile(r'\\(["\\])')


def decode(payload: Payload) -> Readings | None:
    text = payload.text
    if "=" not in text or payload.json is not None:
        return None
    readings: Readings = {}
    at = _skip(text, 0)
    while at < len(text):
        if not (line := _LINE.match(text, at)):
            if readings or payload.is_forced:
                raise Refused("bad_line_protocol", f"character {at + 1} does not begin a line of line protocol")
            return None
        tags = dict(_TAG.findall(line["tags"]))
        device = _plain(tags.get("device") or tags.get("host") or "") or payload.topic
        rows, time = readings.setdefault(device, []), payload.clock(line["time"])
        for field in _FIELD.finditer(line["fields"]):
            rows += payload.rows(f"{_plain(line['measurement'])}.{_plain(field[1])}", _value(field[2]), time)
        at = _skip(text, line.end())
    return readings or None


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at


def _plain(name: str) -> str:
    return _ESCAPE.sub(r"\1", name) if "\\" in name else name


def _value(text: str) -> object:
    if text.startswith('"'):
        return _TEXT_ESCAPE.sub(r"\1", text[1:-1])
    if text[0] in "tTfF":
        return text[0] in "tT"
    if len(text) > LONGEST_TEXT:
        return None
    return int(text[:-1]) if text[-1] in "iu" else float(text)


FAMILY = Family("influx", decode)
