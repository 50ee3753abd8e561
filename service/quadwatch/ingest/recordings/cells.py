"""What a table's cell holds, and how text is kept from turning into something else in a spreadsheet."""

import re
import unicodedata
from functools import cached_property
from itertools import islice

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.rows import Value
from quadwatch.ingest.decoders.points import is_reading, split_status
from quadwatch.ingest.decoders.values import BLANK, UNIT, from_json, from_text
from quadwatch.ingest.recordings.sheet import Sheet

VOTES = 200
_MISSING = frozenset(("na", "n/a", "n.a.", "<na>", "#n/a", "#nv", "#value!", "#div/0!", "#num!", "#ref!", "\\n"))
_MISSING |= {"no data", "data loss", "-", "--", "?", "\N{EN DASH}", "\N{EM DASH}"}
_FULL_WIDTH = {code + 0xFEE0: code for code in b"0123456789+-.,"}
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(\.(?:[0-9]{1,2}|[0-9]{4,}))?")
_THREE_DECIMALS = re.compile(r"-?(?:0|[1-9][0-9]{0,14})\.[0-9]{3}")
_EITHER = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,'\u2019\s])(?:[0-9]{2,3}\1)*[0-9]{3}(?:(?!\1)([.,])[0-9]+)?")
_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|1?\d?\d)")
_DECIMAL = re.compile(r"[0-9]*([.,])[0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]+")
_SIGNED = re.compile(rf"([-+\u2212\u2013(]?)([0-9.,][0-9.,'\u2019\s]*?(?:[eE][-+]?[0-9]+)?)([-)]?)\s*({UNIT})?")
_AFTER_NUMBER = re.compile(r"[0-9][)\-]?\s*([^-+0-9.,'\u2019\s)][^{]*?)\s*(?:\{.*)?$")
_ODD_SPACES = dict.fromkeys(map(ord, "\xa0\u2007\u2009\u202f"), " ") | dict.fromkeys(map(ord, "\u200b\u200e\ufeff"), "")


class Cells:
    """Reads one file's cells. `decimal` is its decimal mark, if the user gave it."""

    def __init__(self, sheet: Sheet, decimal: str | None = None) -> None:
        self._sheet, self._given = sheet, decimal
        self._has_points = False  # once known, it spares such numbers the long way

    def value(self, text: str, line: int) -> Value | None:
        if match := _PLAIN.fullmatch(text):
            return float(text) if match[1] else int(text)
        if self._has_points and _THREE_DECIMALS.fullmatch(text):
            return float(text)
        whole = text
        text, status = split_status(whole)
        if not is_reading(text, status):
            return None
        if parts := _number_parts(text):
            sign, digits = parts
            if _EITHER.fullmatch(digits):
                mark = self._mark
                if mark is None and ("," in digits or self._sheet.separator == ";"):
                    raise QuadwatchError(
                        f"{self._sheet.source.name}, line {line}: {text} may have a decimal mark or a thousands "
                        "separator; give --decimal point or --decimal comma"
                    )
                self._has_points = mark != ","
                return _number(sign, digits, mark or ".")
            if _GROUPED.fullmatch(digits) or _mark_of(digits):
                return _number(sign, digits, _mark_of(digits))
            return from_text(sign + digits) if _DECIMAL.fullmatch(digits) else from_text(text)
        if text.startswith("'") and needs_guard(text[1:]):
            return text[1:]
        return None if text.lower() in _MISSING else from_text(whole)

    @cached_property
    def _mark(self) -> str | None:
        """What most of the file's clear numbers use."""
        if self._given:
            return self._given
        numbers = (_number_parts(cell) for _, cells in self._sheet.rows() for cell in cells)
        marks = list(islice(filter(None, (_mark_of(parts[1]) for parts in numbers if parts)), VOTES))
        return max(".,", key=marks.count) if marks else None


def unit_of(text: str) -> str:
    """Of a cell that holds a number."""
    text = text.strip(BLANK)
    if match := _SIGNED.fullmatch(text) if len(text) < 60 else None:
        return match[4] or ""
    return match[1] if (match := _AFTER_NUMBER.search(text[:80])) and text.isprintable() else ""


def as_name(text: str) -> str:
    """Names that look the same are the same."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_ODD_SPACES)).strip()
    return unguard(text)


def _number_parts(text: str) -> tuple[str, str] | None:
    """The sign and the digits. Accounts write a negative number as (5) or 5-."""
    text = text if text.isascii() else text.translate(_FULL_WIDTH)
    match = _SIGNED.fullmatch(text) if len(text) < 60 and not _ADDRESS.fullmatch(text) else None
    if not match or (match[1] == "(") != (match[3] == ")") or (match[1] and match[3] == "-"):
        return None
    return "-" if match[3] or match[1] not in ("", "+") else "", match[2]


def _mark_of(digits: str) -> str:
    """The decimal mark that a number shows by itself, if any."""
    if _EITHER.fullmatch(digits):
        return ""
    if match := _GROUPED.fullmatch(digits):
        return match[2] or {".": ",", ",": "."}.get(match[1], "")
    match = _DECIMAL.fullmatch(digits)
    return match[1] or "" if match else ""


def _number(sign: str, digits: str, mark: str) -> Value | None:
    whole, _, fraction = digits.partition(mark or "\0")
    whole = sign + re.sub(r"\D", "", whole)
    return from_json(float(f"{whole}.{fraction}") if fraction else int(whole))


def needs_guard(text: str) -> bool:
    """A spreadsheet would run this text, or the reader would take it for a number or an empty cell."""
    text = text.lstrip("'")
    return text.lstrip(" ").startswith(_FORMULA) or text.lower() in _MISSING or _is_number(text)


def _is_number(text: str) -> bool:
    parts = _number_parts(text)
    return bool(parts and (parts[0] or _mark_of(parts[1]) or _GROUPED.fullmatch(parts[1])))


def guard(text: str) -> str:
    return f"'{text}" if needs_guard(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and needs_guard(text[1:]) else text
