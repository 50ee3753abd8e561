"""Settings for the data folder."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field

from quadwatch.settings.section import Section


class StorageSettings(Section):
    data_dir: Path = Field(default_factory=lambda: user_data_path("quadwatch"))
