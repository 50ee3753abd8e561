"""What each watch answers, and how it names clients and addresses."""

import re
from dataclasses import dataclass
from enum import IntEnum
from zlib import crc32

from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import printable

LONGEST_QUOTE = 60
_ADDRESS = re.compile(r"\d{1,3}(?:[._-]\d{1,3}){3}|(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}", re.IGNORECASE)


class Grade(IntEnum):
    """What the plain rules make of it."""

    FAINT = 0  # nothing, unless the model sees an attack
    ODD = 1  # a task
    GROSS = 2  # a page


@dataclass(frozen=True, slots=True)
class Suspicion:
    kind: Kind
    grade: Grade
    text: str  # what was seen
    usual_text: str
    advice: str  # what to check first
    since: float
    observed: float
    usual: float
    subject: str = ""  # tells one condition of this kind from another
    names: tuple[str, ...] = ()  # logins, ids or topics by which its devices may be found
    login: str = ""


def quoted(name: str) -> str:
    """A name that a client chose, fit for an alert. Alerts outlive the log, so they hold no address.

    >>> quoted("plc-10.1.2.3"), quoted('a"b')
    ('"plc-(address)"', '"a\\'b"')
    """
    text = printable(_ADDRESS.sub("(address)", name).replace('"', "'"))
    return f'"{text[:LONGEST_QUOTE]}{"..." * (len(text) > LONGEST_QUOTE)}"'


def trace(address: str) -> int:
    """All that is kept of an address outside the log: 16 bits, which some 65,000 IPv4 addresses share. 0 is unknown."""
    return crc32(address.encode()) % 0xFFFF + 1 if address else 0


def network(address: str) -> str:
    """
    >>> network("10.1.2.3"), network("2001:db8:0:7::5"), network("fe80::1"), network("::ffff:10.1.2.3")
    ('10.1.2', '2001:db8:0:7', 'fe80', '::ffff:10.1.2')
    """
    return address.rpartition(".")[0] or ":".join(address.partition("::")[0].split(":")[:4])
