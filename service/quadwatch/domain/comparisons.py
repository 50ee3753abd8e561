"""A flag that is on while its reading compares with a constant. Such a comparison is text, as in ">= 3"."""

import operator
from functools import lru_cache

from msgspec import DecodeError, json

from quadwatch.domain.rows import Value

UNFOLLOWED = "?"  # in place of one that could not be read
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_OPERATORS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}
_OPERATORS |= {">": operator.gt, "<=": operator.le}


def comparison(sign: str, constant: Value) -> str:
    return f"{sign} {json.encode(constant).decode()}"


def holds(text: Value | None, value: Value) -> bool | None:
    """None if it is no comparison, or none for such a value.

    >>> holds(">= 3", 4), holds('!= "idle"', "idle"), holds(">= 3", "high"), holds("wet", "wet")
    (True, False, None, None)
    """
    if not isinstance(text, str) or not (parts := _parts(text)):
        return None
    sign, constant = parts
    return bool(_OPERATORS[sign](value, constant)) if isinstance(value, str) == isinstance(constant, str) else None


@lru_cache(1_024)
def _parts(text: str) -> tuple[str, Value] | None:
    sign, _, constant = text.partition(" ")
    try:
        return (sign, json.decode(constant, type=bool | float | str)) if sign in _OPERATORS else None
    except DecodeError:
        return None
