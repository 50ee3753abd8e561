"""How commands on the gateway's own machine find it and log in.

A running gateway leaves its address and a key in its data folder, for the folder's owner alone. That owner could make
a token anyway. The key dies with the process, so a file left by a crash or copied in a backup opens nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import DecodeError, Struct, json

FILE_NAME = "running.json"
USER_HEADER = "X-Quadwatch-User"  # with the key: the account that ran the command


class Running(Struct):
    url: str
    key: str


@contextmanager
def announced(folder: Path, running: Running) -> Iterator[None]:
    path = folder / FILE_NAME
    path.unlink(missing_ok=True)
    path.touch(mode=0o600, exist_ok=False)
    path.write_bytes(json.encode(running))
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def find(folder: Path) -> Running | None:
    try:
        return json.decode((folder / FILE_NAME).read_bytes(), type=Running)
    except (OSError, DecodeError):
        return None
