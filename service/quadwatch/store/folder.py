"""The data folder itself: private, and used by one gateway at a time."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from quadwatch.domain.errors import QuadwatchError
from quadwatch.store.failures import explained

LOCK_TRIES, LOCK_PAUSE = 10, 0.1  # a process that was just killed may hold the lock a moment longer


def make_private(folder: Path) -> None:
    """A folder that already holds files may have other uses, and keeps its mode; the files are private anyway."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        with suppress(PermissionError):  # a mounted volume may belong to another user
            folder.chmod(0o700)


def create_private(path: Path) -> BinaryIO:
    """Always a new file: a writer that outlived its gateway may still have the old one open."""
    path.unlink(missing_ok=True)
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Lock:
    """Ends with the process, however that ends, and leaves no file."""

    def __init__(self, folder: Path) -> None:
        with explained(folder):
            make_private(folder)
            self._descriptor: int | None = os.open(folder, os.O_RDONLY)
            for _ in range(LOCK_TRIES):
                with suppress(BlockingIOError):
                    fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return
                time.sleep(LOCK_PAUSE)
        self.close()
        raise QuadwatchError(f"{folder} is in use by another Quadwatch; stop that, or name another with --data-dir")

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


@contextmanager
def whole_or_nothing(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".{target.name}.partial")
    create_private(draft).close()
    try:
        yield draft
        sync(draft)
        draft.rename(target)
        sync(target.parent)
    finally:
        draft.unlink(missing_ok=True)
