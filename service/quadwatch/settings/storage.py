"""Settings for the data folder."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import AfterValidator, ByteSize, Field

from quadwatch.settings.section import Section


def _check_size(size: ByteSize) -> ByteSize:
    if size < 10**5:  # a bare 20 is meant as gigabytes, and would delete the log
        raise ValueError("give at least 100kB, with its unit, such as 20GB")
    return size


def _expanded(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("~ stands for no home folder here; give the whole path") from None


def _default_folder() -> Path:
    """A container's user may have no home at all."""
    with suppress(RuntimeError):
        if (folder := user_data_path("quadwatch")).is_absolute():
            return folder
    return Path("/var/lib/quadwatch")


class StorageSettings(Section):
    data_dir: Annotated[Path, AfterValidator(_expanded)] = Field(default_factory=_default_folder)
    """The data folder: `~/.local/share/quadwatch` on Linux, or `/var/lib/quadwatch` with no home."""
    retention_days: int = Field(default=90, ge=1, le=36_500)
    """How long the activity log and the history are kept. Training looks back 28 days."""
    max_disk: Annotated[ByteSize, AfterValidator(_check_size)] = ByteSize(10**10)
    """The most that the database and the checkpoints may hold."""
