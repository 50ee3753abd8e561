"""What a bare text or a JSON value means."""

import math
import re

from quadwatch.domain.rows import Value

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("on", "true"), True),
    **dict.fromkeys(("off", "false"), False),
    **dict.fromkeys(("", "null", "none", "nan", "-nan", "inf", "-inf", "infinity", "-infinity")),
    **dict.fromkeys(("unknown", "unavailable")),
}
_UNITS = "°C|℃|°F|°|%|k?Wh?|m?V|m?A|Hz|ppm|ppb|lx|lux|dBm?|[hk]?Pa|m?bar|µg/m³|m/s|km/h|mm|m³"
_NUMBER = re.compile(rf"([+-]?(?:(?:0|[1-9]\d*)(?:[.,]\d+)?|\.\d+)(?:[eE][+-]?\d+)?)\s*(?:{_UNITS})?", re.ASCII)


def from_text(text: str) -> Value | None:
    text = text.strip(" \t\r\n\0")
    if match := _NUMBER.fullmatch(text):
        digits = match[1]
        return from_json(
            int(digits) if digits.lstrip("+-").isdigit() and len(digits) < 40 else float(digits.replace(",", "."))
        )
    return _WORDS.get(text.lower(), text)


def from_json(value: object) -> Value | None:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str):
        return from_text(value)
    return value if isinstance(value, int) and abs(value) < 2**64 else None
