"""Passwords, tokens, keys, door codes, number plates and recognised names are never stored.

Some words always mark a secret. Others, such as `key` and `pin`, also name keypads and GPIO pins: under those, only
a value too small to be a secret is kept. No list of words is complete, so documents and opaque text are left out
whatever their name.
"""

import re
from enum import Enum
from functools import lru_cache

from quadwatch.domain.rows import Value

SAMPLE_CHARACTERS = 200
SEARCHED_BYTES = 4_096
LONGEST_READING = 256  # characters; longer text is a document
SHORTEST_SECRET, SHORTEST_KEY = 4, 16  # characters, in a topic
REDACTED = "[redacted]"

_ALWAYS = (
    r"pass ?(?:word|wd|wrd|wort|phrase|code|key)|pswd|pswrd|pword|pwd|passw\b|psw\b|(?:admin|user|wifi|mqtt|root)pw\b"
    r"|kennwort|wachtwoord|l[öo]senord|contrase[ñn]a|mot ?de ?passe"
    r"|secret(?!ar)|token|credential|authori[sz]ation|bearer"
    r"|(?:api|app|apps|nwk|nwks|access|priv|private|network|auth|aes|encryption|license|shared) ?key"
    r"|(?:pin|access|door|user|lock|unlock|alarm panel|security|install|setup|pairing|master) ?code"
    r"|\b(?:pw|psk|jwt|otp|totp|cookie|creds|ha1|mnemonic)\b|session ?id|connection ?string"
)
_ALWAYS_WORD = re.compile(_ALWAYS)
_ALWAYS_ENDING = re.compile(rf"(?:{_ALWAYS})s? ?\d*$")
_MAYBE_WORD = re.compile(
    r"(?:(?<!mon)(?<!tur)(?<!hot)(?<!hoc)keys?|(?<!low )(?<!high )(?<!band )(?<!by )"
    r"\b(?:wifi|mqtt|ap|sta|admin|user|root|web|ota|db|ftp|login)?pass|\bauth"
    r"|\bsignature)(?: ?\d+| hex| base64| b64| hash| value)?$"
)
_PIN = re.compile(r"(?<!gpio )(?<!analog )\b(?:user|admin|door|sim|master)?(?:pin|puk)(?: ?(?:number|no|value))?$")
# Any code of four digits or more may open a door, unless its name says what else it is.
_CODE = re.compile(
    r"(?:(?<!en)(?<!de)(?<!uni)codes?|\bpins|keypad|\bdigits|\bentered|\btyped|combination)"
    r"(?: ?\d+| input| entry| value)?$"
)
_OTHER_CODE = re.compile(
    r"err|fault|fail|status|state|alarm ?code|warn|event ?code|result|return|response|reason|exit|diag"
    r"|weather|condition|mode"
    r"|function|product|model|type|version|date|country|zip|post|colou?r|http|obis"
)
_DIGITS = re.compile(r"[*#]?[0-9]{4,}[*#]?")
_PERSONAL = re.compile(
    r"(?:(?<!hot )\b(?:licen[cs]e|number)?plates?(?:[ .]?(?:number|no|text|utf8|ascii|best))?|\b(?:lpr|anpr|alpr|vrm)"
    r"|kennzeichen|kenteken|\bsub ?labels?|\bfaces?|\bidentity|\brecogni[sz]ed(?: \w+)?|\be ?mail|\bphone ?number"
    r"|\b(?:faces?|persons?|people|match|matches|visitor|employee|holder|driver|first|last|full|sur)(?:\.\d+)?[ .]?name"
    r"|\b(?:card|badge|fob|rfid|nfc|wiegand|pn532|rc522|rdm6300)[ .]?(?:u?id|no|number|data|tag)|\brfid)"
    r"(?:\.\d+)*(?:\.(?:state|value|name|text))?$"
)
_MEASURE = re.compile(
    r"\b(?:count|counter|total|attempts|tries|failures|fails|failed|errors|age|ttl|used|left|remaining|rate|length"
    r"|expiry|expires|expires in|status|state|temperature|humidity|battery|dispensed|per \w+)$"
)
_IN_TEXT = re.compile(
    r"(?:pass(?:word|wd|phrase|code)\d{0,2}(?=[\s\"':=])"
    r"|(?:secret|token|credentials?|authorization|key|psk|pwd|psw(?:r?d)?|passw|\bpw|\bcode(?=\W{1,3}\d{4})|(?<!by)(?<!com)pass|(?<!s)pin(?:_?code)?|auth|jwt|sig)\d{0,2}(?=\\?[\"']?\s?[:=])"
    r"|\bbearer(?= )|://(?=[^/\s:@]{0,200}:[^/\s]{1,200}@)|-----BEGIN|(?=eyJ[\w-]{8}))",
    re.IGNORECASE,
)
_NAMED_IN_TEXT = re.compile(r"""\b(\w++)["']?\s?[:=]""")
_DOCUMENT = re.compile(r"""[\r\n]|</[\w:.-]+>|<[?!]|<[A-Za-z][^<>]*/>|[{\[]\s*\\?["'{]""")
# Hex, Base64, a UUID, and their like. Names have shorter runs between their dashes and dots.
_OPAQUE = re.compile(
    r"(?=[A-Za-z+/]*[0-9])[A-Za-z0-9+]{24}|[A-Za-z0-9+/]{40}|[0-9a-fA-F-]{36}|(?=[\w-]*[A-Za-z][0-9]+[A-Z][a-z])[\w-]{32}"
)
_IN_TOPIC = re.compile(r"(?<![\w.-])([\w.-]++)([=:])([^/?&;,]++)")
_SECRET_LEVEL = re.compile(
    r"(?:(?:access|api|auth|app)[_-]?)?(?:token|key|secret)|pass(?:word|wd)?|pwd|pswd|pin|auth", re.IGNORECASE
)
_LOGIN = re.compile(r"(?<=:)[^/:@]++(?=@)|eyJ[\w-]{8,}+\.[\w.-]++")
_TOKEN = re.compile(
    r"""(?P<key>(?<=[{,])\s*+"[A-Za-z_ .-]{1,40}[0-9]{0,2}"\s*+:)|"(?:[^"\\]|\\.?)*+"?|[^\s"{}\[\]<>:,=]++|\s++""",
    re.DOTALL,
)
_BLAND = ("value", "state", "new", "old", "current")


class Secrecy(Enum):
    NONE = 0
    MAYBE = 1
    ALWAYS = 2
    CODE = 3
    PERSONAL = 4


def _words(name: str) -> str:
    """`wifi.APPass_2` as `wifi.ap pass 2`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_\- ]+", " ", name).lower()


@lru_cache(4_096)
def secrecy(attribute: str) -> Secrecy:
    parts = [part.strip() for part in re.split(r"[./:]", _words(attribute))]
    if any(_ALWAYS_WORD.search(part.rstrip("0123456789")) for part in parts):
        return Secrecy.NONE if _MEASURE.search(parts[-1]) and not _ALWAYS_WORD.fullmatch(parts[-1]) else Secrecy.ALWAYS
    if any(_MAYBE_WORD.search(part) and not part.endswith("pass") for part in parts[:-1]) and parts[-1].isdigit():
        return Secrecy.ALWAYS  # a key as a list of bytes
    named = [part for part in parts if not part.isdigit() and part not in _BLAND] or parts
    is_doubtful = any(map(_MAYBE_WORD.search, parts)) or _PIN.search(named[-1])
    if is_doubtful and not _MEASURE.search(parts[-1]):
        return Secrecy.MAYBE
    if _PERSONAL.search(".".join(parts)):
        return Secrecy.PERSONAL
    is_code = _CODE.search(named[-1]) and not _OTHER_CODE.search(".".join(named[-2:]))
    return Secrecy.CODE if is_code else Secrecy.NONE


def is_secret(level: Secrecy, value: Value) -> bool:
    if level is Secrecy.MAYBE:
        return len(value) > 1 if isinstance(value, str) else type(value) is int and abs(value) >= 100
    if level is Secrecy.CODE or level is Secrecy.PERSONAL:  # counts and scores stay
        is_number = type(value) is not bool and bool(_DIGITS.fullmatch(str(value).removesuffix(".0")))
        return is_number or (level is Secrecy.PERSONAL and isinstance(value, str))
    return level is Secrecy.ALWAYS and type(value) is not bool


def device_secrecy(device: str) -> Secrecy:
    """As in `lamp/password/new`, where the device's name and not the attribute says what the value is."""
    last = re.split(r"[./:]", _words(device))[-1]
    if _ALWAYS_ENDING.search(last) or _MAYBE_WORD.search(last) or _PIN.search(last):
        return Secrecy.MAYBE
    if _PERSONAL.search(last):
        return Secrecy.PERSONAL
    return Secrecy.CODE if _CODE.search(last) and not _OTHER_CODE.search(last) else Secrecy.NONE


def fits_a_secret_name(level: Secrecy, attribute: str, value: Value) -> bool:
    """The name may also be that of a real device, such as a key fob, so its plain readings stay."""
    return (attribute in _BLAND or (level is Secrecy.MAYBE and isinstance(value, str))) and is_secret(level, value)


def scrubbed(text: str) -> str:
    """Free text up to where a secret begins, as in a URL with a login or a console command."""
    ends = [pair.end(1) for pair in _NAMED_IN_TEXT.finditer(text) if secrecy(pair[1]) is Secrecy.ALWAYS]
    if match := _IN_TEXT.search(text):
        ends.append(match.end())
    return f"{text[: min(ends)]} {REDACTED}".lstrip() if ends else text


def storable(text: str) -> str | None:
    """Text as it may be stored, or None for a document or opaque text."""
    return None if len(text) > LONGEST_READING else _storable(text)


@lru_cache(4_096)
def _storable(text: str) -> str | None:
    if _DOCUMENT.search(text):
        return None
    text = scrubbed(text)
    return None if _OPAQUE.search(text) else text


def masked_topic(topic: str) -> str:
    """A topic, or a name made of one, without the secrets in it.

    >>> masked_topic("lab/token=s3same/apikey/a81f09c2/co2")
    'lab/token=[redacted]/apikey/[redacted]/co2'
    """
    if "=" in topic or ":" in topic or "eyJ" in topic:
        topic = _IN_TOPIC.sub(_masked_pair, _LOGIN.sub(REDACTED, topic))
    levels = topic.split("/")
    hidden = [at for at in range(1, len(levels)) if _follows_its_name(levels[at - 1], levels[at])]
    return "/".join(REDACTED if at in hidden else level for at, level in enumerate(levels)) if hidden else topic


def _masked_pair(pair: re.Match[str]) -> str:
    name, sign, value = pair.groups()
    level = secrecy(name)
    is_hidden = level is Secrecy.ALWAYS or (len(value) >= SHORTEST_SECRET and is_secret(level, value))
    return f"{name}{sign}{REDACTED}" if is_hidden else pair[0]


def _follows_its_name(name: str, level: str) -> bool:
    """Masking joins devices whose names differ only here, so the level must look like a secret too."""
    if len(level) < SHORTEST_SECRET or not _SECRET_LEVEL.fullmatch(name):
        return False
    has_digit = any(map(str.isdigit, level))
    if name.lower() in ("key", "auth"):
        return has_digit and len(level) >= SHORTEST_KEY
    return has_digit or len(level) >= SHORTEST_KEY


def shape(payload: bytes) -> str:
    """A broken payload has no fields to trust, so only its punctuation and its JSON keys are kept.

    >>> shape(b'{"temperature":21.9,"note":"call Ada","humid')
    '{"temperature":*,"note":"*","*'
    """
    text = payload[:SEARCHED_BYTES].decode(errors="replace")
    if "\ufffd" in text[:-3] or "\0" in text.rstrip("\0"):
        return f"[{len(payload)} bytes]"
    return _TOKEN.sub(_masked_token, text)[:SAMPLE_CHARACTERS]


def _masked_token(token: re.Match[str]) -> str:
    text = token[0]
    if token["key"]:
        return text.strip()
    if text.startswith('"'):
        return '"*"' if text[1:].endswith('"') else '"*'
    return " " if text.isspace() else "*"
