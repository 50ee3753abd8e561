"""numba, with types kept and a cache that notices a change in any of this package's files."""

from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

config: Any = numba.config
Function = TypeVar("Function", bound=Callable[..., Any])

# numba checks only the file of the cached function, not those of the functions that it calls.
_sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_home = Path(config.CACHE_DIR or user_cache_path("quadwatch"))
config.CACHE_DIR = str(_home / blake2b(_sources, digest_size=8).hexdigest())


def compiled(function: Function) -> Function:
    return cast(Function, numba.njit(function, cache=True, error_model="numpy"))
