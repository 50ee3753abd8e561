"""Tells the disk's failures from the program's own."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from quadwatch.domain.errors import QuadwatchError

_PASSING = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
)
_WRONG_PLACE = (errno.EACCES, errno.EROFS, errno.ENOENT, errno.ENOTDIR)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def may_pass(error: BaseException) -> bool:
    """The disk is full, busy or read-only: the same write may succeed later."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)
    return _code(error) in _PASSING


def is_damage(error: BaseException) -> bool:
    return _code(error) in _DAMAGE


@contextmanager
def explained(folder: Path, is_data: bool = True) -> Iterator[None]:
    """Turn the disk's failures into errors for the user."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        if is_damage(error):
            raise QuadwatchError(
                f"the database in {folder} is damaged ({error}); `quadwatch restore` a backup into an empty folder"
            ) from None
        if isinstance(error, OSError) or may_pass(error):
            advice = "; name another folder with --data-dir" * (is_data and getattr(error, "errno", 0) in _WRONG_PLACE)
            raise QuadwatchError(f"cannot use {folder}: {getattr(error, 'strerror', error)}{advice}") from None
        raise


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
