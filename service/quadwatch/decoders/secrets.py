"""Passwords, tokens and keys are never stored."""

import re
from functools import lru_cache

SAMPLE_BYTES = 200
_SECRET = re.compile(
    r"passw|passphrase|passcode|secret|token|credential|authorization|bearer|(api|app|access|private|network)key"
    r"|(?<![a-z])(pass|pwd|psk|pin|auth)(?![a-z])|(?<![a-z])key(?![a-z_])"
)


@lru_cache(maxsize=8192)
def is_secret(name: str) -> bool:
    return bool(_SECRET.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def sample(topic: str, payload: bytes) -> str:
    """A broken payload has no fields to trust, so all after the first secret-looking word is cut."""
    text = payload[:SAMPLE_BYTES].decode(errors="replace")
    if is_secret(topic):
        return "[redacted]"
    for word in re.finditer(r"\w+", text):
        if is_secret(word[0]):
            return text[: word.end()] + " [redacted]"
    return text
