"""Text as a search compares it."""

import re
from unicodedata import normalize

_ACCENTS = re.compile("[\u0300-\u036f]")
_OWN_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "\u0131": "i"})


def folded(text: str) -> str:
    """Without case and accents.

    >>> folded("Café Sørø")
    'cafe soro'
    """
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", normalize("NFKD", text.casefold())).translate(_OWN_LETTERS)
