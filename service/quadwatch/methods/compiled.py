"""numba, with types kept and a cache that notices a change in any file of the function's package."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

log = logging.getLogger(__name__)
config: Any = numba.config
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _stamp(package: Path) -> str:
    """numba checks only the file of the cached function, not those of the functions that it calls."""
    sources = (*sorted(package.glob("*.py")), Path(__file__).with_name("regression.py"))  # several packages call that
    return blake2b(b"".join(path.read_bytes() for path in sources), digest_size=8).hexdigest()


@cache
def _cache_folder(package: Path) -> Path | None:
    """None if it cannot be written. A shared temporary folder would let another user plant code."""
    with suppress(OSError, RuntimeError):  # the second if there is no home at all
        if (home := Path(config.CACHE_DIR or user_cache_path("quadwatch"))).is_absolute() or config.CACHE_DIR:
            (folder := home / _stamp(package)).mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
            return folder
    _warn_of_no_cache()
    return None


@cache
def _warn_of_no_cache() -> None:
    log.warning("No cache folder can be written, so each start compiles again. Set XDG_CACHE_HOME to one that can.")


def compiled(function: Function) -> Function:
    """For a function that Python calls."""
    folder, home = _cache_folder(Path(function.__code__.co_filename).parent), config.CACHE_DIR
    config.CACHE_DIR = str(folder or "")
    try:
        return cast(Function, numba.njit(function, cache=folder is not None, **_OPTIONS))
    finally:
        config.CACHE_DIR = home


def subroutine(function: Function) -> Function:
    """For one that only compiled code calls. With no entry from Python and no cache of its own, it compiles sooner."""
    return register_jitable(**_OPTIONS)(function)


def awaits_compiling(package: Path) -> bool:
    """Whether its cache is there, and still empty."""
    folder = _cache_folder(package)
    return folder is not None and not any(folder.glob("*/*.nbc"))
