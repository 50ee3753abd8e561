"""One share's run through the pipeline. This is all that a worker does."""

import gc
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from pydantic import BaseModel, SecretStr

from quadwatch.backtest.shares import Share
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Tick
from quadwatch.operations.reports.gathering import gather
from quadwatch.operations.reports.known import Known
from quadwatch.operations.reports.report_data import ReportData
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.garbage import YOUNG_OBJECTS
from quadwatch.runtime.replay import Player
from quadwatch.settings import Settings


@dataclass(frozen=True)
class Job:
    share: Share
    settings: Settings
    since: float
    until: float
    scratch: Path | None  # where its temporary data folder goes; None on another machine
    version: str = version("quadwatch")

    def run(self) -> ReportData:
        if self.version != version("quadwatch"):
            raise QuadwatchError(f"a worker has Quadwatch {version('quadwatch')}; install {self.version} on every one")
        gc.set_threshold(YOUNG_OBJECTS)
        events, refused = takewhile(lambda event: event.time <= self.until, self.share.events()), ReportData()
        with (
            TemporaryDirectory(prefix="quadwatch-", dir=self.scratch) as folder,
            closing(Engine(self.settings.model_copy(update={"data_dir": Path(folder)}))) as engine,
        ):
            # The clock runs to the site's end, so that a building that fell silent is noticed.
            for step in Player(engine).play(chain(events, [Tick(self.until)])):
                for rejection in step.rejections:
                    refused.note_rejection(rejection)
            engine.checkpoint()
            site = engine.pipeline.site
            known = Known.of(site.devices, site.inventory)
            report_data = gather(engine.db, known, site.tuning, self.settings.tzinfo, self.since, self.until)
        report_data.add(refused)
        return report_data


def without_secrets(settings: Settings) -> Settings:
    """A backtest tells no one, so its workers need no password or address."""
    fields = Settings.model_fields.items()
    secret = {name: f.get_default(call_default_factory=True) for name, f in fields if _holds_secret(f.annotation)}
    return settings.model_copy(update=secret)


def _holds_secret(kind: object) -> bool:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return any(_holds_secret(field.annotation) for field in kind.model_fields.values())
    return kind is SecretStr or any(map(_holds_secret, get_args(kind)))
