"""Passwords, tokens and keys are never stored.

Some words always mark a secret. Others, such as `key` and `pin`, also name keypads and GPIO pins: under those, only
a value too small to be a secret is kept.
"""

import re
from enum import Enum

from quadwatch.domain.rows import Value

SAMPLE_CHARACTERS = 200
SEARCHED_BYTES = 4_096
REDACTED = "[redacted]"

_ALWAYS = (
    r"pass ?(?:word|wd|wort|phrase|code)|secret(?!ar)|token|credential|authori[sz]ation|bearer"
    r"|(?:api|app|apps|nwk|nwks|access|priv|private|network|auth|aes|encryption|license|shared) ?key"
    r"|(?:pin|access|door|user|lock|unlock|alarm panel|security|install|setup|pairing|master) ?code"
    r"|\b(?:pwd|pw|psk|jwt|otp|totp|cookie|creds|ha1|mnemonic)\b|session ?id|connection ?string"
)
_ALWAYS_WORD = re.compile(_ALWAYS)
_ALWAYS_ENDING = re.compile(rf"(?:{_ALWAYS})s? ?\d*$")
_MAYBE_WORD = re.compile(
    r"(?:(?<!mon)(?<!tur)(?<!hot)(?<!hoc)keys?|(?<!low )(?<!high )(?<!band )(?<!by )\b(?:wifi|mqtt|ap|sta)?pass|\bauth"
    r"|\bsignature)(?: ?\d+| hex| base64| b64| hash| value)?$"
)
_PIN = re.compile(r"(?<!gpio )(?<!analog )\b(?:pin|puk)$")
_MEASURE = re.compile(
    r"\b(?:count|counter|total|attempts|tries|failures|fails|failed|errors|age|ttl|used|left|remaining|rate|length"
    r"|expiry|expires|expires in|status|state|temperature|humidity|battery|dispensed|per \w+)$"
)
_IN_TEXT = re.compile(
    r"(?:pass(?:word|wd|phrase|code)\d{0,2}(?=[\s\"':=])"
    r"|(?:secret|token|credentials?|authorization|key|psk|pwd|(?<!by)(?<!com)pass|(?<!s)pin(?:_?code)?|auth|jwt|sig)\d{0,2}(?=\\?[\"']?\s?[:=])"
    r"|\bbearer(?= )|://(?=[^/\s:@]{0,200}:[^/\s]{1,200}@)|-----BEGIN|(?=eyJ[\w-]{8}))",
    re.IGNORECASE,
)
_IN_SAMPLE = re.compile(rf"{_ALWAYS}|key|pass|\b(?:pin|puk|auth|lat|lon|latitude|longitude|owntracks)\b")
_BLAND = ("value", "state", "new", "old", "current")


class Secrecy(Enum):
    NONE = 0
    MAYBE = 1
    ALWAYS = 2


def _words(name: str) -> str:
    """`wifi.APPass_2` as `wifi.ap pass 2`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_\- ]+", " ", name).lower()


def secrecy(attribute: str) -> Secrecy:
    parts = [part.strip() for part in re.split(r"[./:]", _words(attribute))]
    if any(_ALWAYS_WORD.search(part.rstrip("0123456789")) for part in parts):
        return Secrecy.NONE if _MEASURE.search(parts[-1]) and not _ALWAYS_WORD.fullmatch(parts[-1]) else Secrecy.ALWAYS
    if any(_MAYBE_WORD.search(part) and not part.endswith("pass") for part in parts[:-1]) and parts[-1].isdigit():
        return Secrecy.ALWAYS  # a key as a list of bytes
    is_doubtful = any(map(_MAYBE_WORD.search, parts)) or _PIN.search(parts[-1])
    return Secrecy.MAYBE if is_doubtful and not _MEASURE.search(parts[-1]) else Secrecy.NONE


def is_secret(level: Secrecy, value: Value) -> bool:
    if level is Secrecy.MAYBE:
        return len(value) > 1 if isinstance(value, str) else type(value) is int and abs(value) >= 100
    return level is Secrecy.ALWAYS and type(value) is not bool


def is_named_as_secret(device: str) -> bool:
    """As in `lamp/password/new`, where the device's name and not the attribute says what the value is."""
    last = re.split(r"[./:]", _words(device))[-1]
    return bool(_ALWAYS_ENDING.search(last) or _MAYBE_WORD.search(last) or _PIN.search(last))


def fits_a_secret_name(attribute: str, value: Value) -> bool:
    """The name may also be that of a real device, such as a key fob, so its plain readings stay."""
    return (isinstance(value, str) or attribute in _BLAND) and is_secret(Secrecy.MAYBE, value)


def scrubbed(text: str) -> str:
    """Free text up to where a secret begins, as in a URL with a login or a console command."""
    match = _IN_TEXT.search(text) if len(text) > 4 else None
    return f"{text[: match.end()]} {REDACTED}".lstrip() if match else text


def sample(topic: str, payload: bytes) -> str:
    """A broken payload has no fields to trust, so one that hints at a secret or a position is not kept at all."""
    text = payload[:SEARCHED_BYTES].decode(errors="replace")
    if "\ufffd" in text[:-3] or "\0" in text.rstrip("\0"):
        return f"[{len(payload)} bytes]"
    if _IN_SAMPLE.search(_words(f"{topic[:SEARCHED_BYTES]} {text}")) or _IN_TEXT.search(text):
        return REDACTED
    return text[:SAMPLE_CHARACTERS]
