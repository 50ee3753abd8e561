"""What a bare text or a JSON value means."""

import re
from functools import lru_cache

from quadwatch.domain.rows import Value
from quadwatch.ingest.decoders.limits import LARGEST_FLOAT, LARGEST_INT, LONGEST_TEXT, SMALLEST_INT
from quadwatch.ingest.decoders.points import is_reading, split_status

BLANK = " \t\r\n\0\N{NO-BREAK SPACE}"
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("on", "true"), True),
    **dict.fromkeys(("off", "false"), False),
    **dict.fromkeys(("", "null", "none", "unknown", "unavailable")),
    **dict.fromkeys(sign + word for sign in ("", "+", "-") for word in ("nan", "inf", "infinity")),
}
UNIT = (
    r"[°º] ?[CF]?|℃|℉|deg ?[CF]?|Cel|% ?(?:RH|rH|rh)?|RH|[mkMG]?W[hp]?|[kK][wW]h?|k?VAh?|k?(?:var|VAr|VAR)h?|[kMG]J"
    r"|[mk]?V|[mµμu]?Ah?|[kMG]?Hz|ppm|PPM|ppb|lx|[lL]ux|lm|dB(?:m|A|\(A\))?|[hk]?Pa|m?bar|psi|mmHg|inHg|rpm|RPM"
    r"|[µμum]?g/m[³3]|Bq/m[³3]|W/m[²2]|[µμum]S/cm|m/s[²2]?|km/h|mph|[mck]m|mm/h|m[³3](?:/h)?|m²|[lL]/(?:s|min|h)"
    r"|m[lL]|kg|ms|min|[kKMG]i?B|k?Ω|cfm|CFM|gpm|GPM|ft³/min|gal/min|inH[₂2]O|in[ /]?(?:wc|WC)|BTU/hr?"
)
# Alone after a whole number, these more often end a name, such as room 12C.
_LETTER_UNIT = "[CFKJLlmshg]"
_NUMBER = re.compile(
    r"([-+\u2212]?(?:(?:0|[1-9][0-9]*+)([.,][0-9]++)?|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)"
    rf"(?:\s*+(?:{UNIT})|(?(2)\s*+|\s++){_LETTER_UNIT})?"
)
_POINT = re.compile(r"(-?[0-9]+(?:[.,][0-9]+)?) ?([^\s0-9.,:/-]\S{0,15})")  # before a status, any word is a unit


def from_text(text: str) -> Value | None:
    """None is no reading.

    >>> [from_text(text) for text in ("21,5 °C", "ON", "00731", "nan", "72.1 °F {ok}", "0.0 °F {down}")]
    [21.5, True, '00731', None, 72.1, None]
    """
    text = text.strip(BLANK)
    if len(text) > LONGEST_TEXT:
        return from_text(text[:LONGEST_TEXT])
    return _from_trimmed(text)


@lru_cache(4_096)
def _from_trimmed(text: str) -> Value | None:
    text, status = split_status(text)
    if not is_reading(text, status):
        return None
    if match := _NUMBER.fullmatch(text) or (status and _POINT.fullmatch(text)):
        digits = match[1].replace("\N{MINUS SIGN}", "-")
        return from_json(int(digits) if digits.lstrip("+-").isdigit() else float(digits.replace(",", ".")))
    return _WORDS.get(text.lower(), text)


def unit_in(text: str) -> str:
    """What follows the number in a text that `from_text` reads as one."""
    text, status = split_status(text.strip(BLANK))
    match = _NUMBER.fullmatch(text) or (status and _POINT.fullmatch(text))
    return text[match.end(1) :].strip(BLANK) if match else ""


def from_json(value: object) -> Value | None:
    if isinstance(value, float):
        return value if -LARGEST_FLOAT <= value <= LARGEST_FLOAT else None
    if isinstance(value, str):
        return from_text(value)
    return value if isinstance(value, int) and SMALLEST_INT <= value <= LARGEST_INT else None


def as_name(value: object) -> str | None:
    """A device's or a person's name, which may be a number."""
    return str(value).strip(BLANK) or None if type(value) in (str, int) else None
