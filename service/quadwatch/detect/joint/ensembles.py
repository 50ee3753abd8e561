"""An ensemble for each panel, fitted by the trainer. The default method judges a panel until it has one.

An ensemble calls a twentieth of its own training rows anomalous, so a finding takes a episode that is clearly longer
than any in those rows.
"""

import logging
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from msgspec import Struct, field

from quadwatch.detect.joint.judge import LASTING, WARM_UP, Judge, sources
from quadwatch.detect.joint.profiles import Profiles, Watches
from quadwatch.detect.joint.roster import Panel
from quadwatch.domain.arrays import Array
from quadwatch.domain.models import ASK_EVERY, TrainingRequest
from quadwatch.domain.times import DAY, MINUTE, duration
from quadwatch.methods.ensemble import Ensemble
from quadwatch.methods.packing import unpack

log = logging.getLogger(__name__)

JOINT_JOB = "joint"
MAX_ENSEMBLES = 128  # each is about 300 KB, and takes a second to fit
SAMPLE_EVERY = 15 * MINUTE
MAX_SAMPLES = int(21 * DAY / SAMPLE_EVERY)
REFIT_AFTER = 7 * DAY


class Samples(Struct, array_like=True):
    """A panel's latest rows, in a ring."""

    serials: tuple[int, ...]
    times: np.ndarray
    rows: np.ndarray
    count: int = 0


class Fitted(Struct, array_like=True):
    serials: tuple[int, ...]
    mean: np.ndarray
    scale: np.ndarray
    examples: np.ndarray  # standardised training rows
    ensemble: Ensemble
    typical: float  # score
    patience: float


class Gathered(Struct):
    watches: Watches = field(default_factory=Watches)
    samples: dict[int, Samples] = {}
    episodes: dict[int, tuple[float, bool]] = field(
        default_factory=dict, name="spells"
    )  # since when, and whether it was reported
    model: str | None = None
    asked_at: float = 0.0


class Ensembles(Judge[Gathered]):
    learned_type = Gathered

    @cached_property
    def _fallback(self) -> Profiles:
        fallback = Profiles(self.site, self.roster, self.controls, self.learned.watches)
        fallback.found = self.found
        return fallback

    @cached_property
    def _fitted(self) -> dict[int, Fitted]:
        if self.learned.model is not None:
            try:
                fitted: dict[int, Fitted] = unpack(self.site.artifact(self.learned.model), dict[int, Fitted])
                return fitted
            except (LookupError, ValueError) as error:
                log.warning("Cannot use the model %s (%s). New ensembles will be fitted.", self.learned.model, error)
        return {}

    def judge(self, panel: Panel, row: Array, now: float) -> float:
        self._sample(panel, row, now)
        fitted = self._usable(panel)
        if fitted is None:
            return self._fallback.judge(panel, row, now)
        self._fallback.drop(panel.id)
        places = sources(panel.serials, fitted.serials)
        point = (np.append(row, np.nan)[places] - fitted.mean) / fitted.scale
        missing = np.isnan(point)
        gaps = np.where(missing, 0, np.abs(fitted.examples - point))
        nearest = np.square(gaps).sum(axis=1).argmin()
        score = float(fitted.ensemble.score(np.where(missing, fitted.examples[nearest], point)[None])[0])
        threshold = fitted.ensemble.threshold
        if score <= threshold or missing.sum() > len(point) - 2:
            self.learned.episodes.pop(panel.id, None)
        else:
            channels = [int(places[index]) for index in np.argsort(-gaps[nearest], kind="stable") if not missing[index]]
            self._follow(panel, channels[:3], fitted.patience, now)
        return max(0.0, (score - fitted.typical) / max(threshold - fitted.typical, 1e-9))

    def tick(self, now: float) -> None:
        learned = self.learned
        if now % ASK_EVERY or now - learned.asked_at < DAY:
            return
        ready = [number for number, samples in learned.samples.items() if samples.count * SAMPLE_EVERY >= WARM_UP]
        is_lacking = any(self._usable(self.roster.panels[number]) is None for number in ready)
        if is_lacking or (ready and now - learned.asked_at >= REFIT_AFTER):
            learned.asked_at = now
            self.found.append(TrainingRequest(JOINT_JOB, now, "a zone has no ensemble" if is_lacking else "weekly"))

    def use(self, models: Mapping[str, str]) -> None:
        if (model := models.get(JOINT_JOB)) != self.learned.model:
            self.learned.model = model
            self.__dict__.pop("_fitted", None)

    def drop(self, panel: int) -> None:
        self._fallback.drop(panel)
        self.learned.samples.pop(panel, None)
        self.learned.episodes.pop(panel, None)

    def describe(self, panel: Panel) -> str:
        return (
            f"ready, {self.learned.model}" if self._usable(panel) else f"{self._fallback.describe(panel)}, no ensemble"
        )

    def _usable(self, panel: Panel) -> Fitted | None:
        fitted = self._fitted.get(panel.id)
        return fitted if fitted and len(set(fitted.serials).intersection(panel.serials)) >= 2 else None

    def _follow(self, panel: Panel, channels: list[int], patience: float, now: float) -> None:
        since, reported = self.learned.episodes.get(panel.id, (now, False))
        if not reported and now - since >= max(LASTING, patience) and self.is_vouched_for(panel, channels[:1], since):
            why = f"the zone's readings have been unlike its history for {duration(now - since)}"
            self.report(panel, channels, "ensemble", why, since)
            reported = True
        self.learned.episodes[panel.id] = since, reported

    def _sample(self, panel: Panel, row: Array, now: float) -> None:
        samples = self.learned.samples.get(panel.id)
        if samples is None:
            if len(self.learned.samples) >= MAX_ENSEMBLES:
                return
            samples = self.learned.samples[panel.id] = Samples((), np.zeros(MAX_SAMPLES), np.zeros((MAX_SAMPLES, 0)))
        if samples.serials != panel.serials:
            widened = np.column_stack([samples.rows, np.full(MAX_SAMPLES, np.nan)])
            samples.rows = widened[:, sources(samples.serials, panel.serials)].astype(np.float32)
            samples.serials = panel.serials
        if now - samples.times[(samples.count - 1) % MAX_SAMPLES] >= SAMPLE_EVERY:
            samples.times[samples.count % MAX_SAMPLES], samples.rows[samples.count % MAX_SAMPLES] = now, row
            samples.count += 1
