"""Settings for the data folder."""

from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import AfterValidator, ByteSize, Field

from quadwatch.settings.section import Section


def _check_size(size: ByteSize) -> ByteSize:
    if size < 10**6:  # a bare 20 is meant as gigabytes, and would delete the log
        raise ValueError("give at least 1MB, with its unit, such as 20GB")
    return size


class StorageSettings(Section):
    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        default_factory=lambda: user_data_path("quadwatch")
    )
    retention_days: int = Field(default=90, ge=1, le=36_500)
    max_disk: Annotated[ByteSize, AfterValidator(_check_size)] = ByteSize(10**10)
