"""numba, with types kept and a cache that notices a change in any file of the function's package."""

from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

config: Any = numba.config
Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _stamp(package: Path) -> str:
    """numba checks only the file of the cached function, not those of the functions that it calls."""
    return blake2b(b"".join(path.read_bytes() for path in sorted(package.glob("*.py"))), digest_size=8).hexdigest()


def compiled(function: Function) -> Function:
    home = config.CACHE_DIR
    config.CACHE_DIR = str(
        Path(home or user_cache_path("quadwatch"), _stamp(Path(function.__code__.co_filename).parent))
    )
    try:
        return cast(Function, numba.njit(function, cache=True, error_model="numpy"))
    finally:
        config.CACHE_DIR = home
