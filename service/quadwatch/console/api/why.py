"""Why a reading did or did not alert."""

from itertools import islice
from typing import Any

import numpy as np
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from quadwatch.console import charts
from quadwatch.console.access import Config, Db, Live
from quadwatch.console.parameters import Moment, span
from quadwatch.console.series import known
from quadwatch.detect.rules.coverage import fits
from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.meanings import Meaning
from quadwatch.domain.rows import Value
from quadwatch.operations import why
from quadwatch.operations.inventory.watching import readers
from quadwatch.pipeline.pipeline import Pipeline

router = APIRouter(tags=["devices"])
MOST_SUBJECTS = 300  # other series, whose rules may read this one


class Account(BaseModel):
    at: str
    time: str | None = Field(description="Of the last reading up to then, if one is stored.")
    value: Value | None
    unit: str | None
    score: float | None
    expected: tuple[float, float] | None
    why: list[str]
    rules: dict[str, str] = Field(description="The titles of those that read it now, by id.")
    limits: list[str] = Field(description="Its hard limits now.")
    equipment: str | None
    incidents: list[dict[str, Any]] = Field(description="Within an hour of that time, with who was told.")


@router.get("/devices/why")
def explain(live: Live, db: Db, settings: Config, name: str, attribute: str, at: Moment = None) -> Account:
    """As `quadwatch why` tells it. `at` is by default the time of the device's last message."""

    def look(pipeline: Pipeline) -> tuple[Meaning, int, float, dict[str, Any]]:
        device, inventory, rules = known(pipeline, name), pipeline.inventory, pipeline.detectors.rules.rules
        if (index := device.series.get(attribute)) is None:
            raise HTTPException(404, f"{name} has sent no {attribute}")
        piece = inventory.equipment_of(name, attribute)
        others = inventory.points_of(piece.id) if piece else ((name, key) for key in device.series)
        subjects = [(name, attribute), *islice(others, MOST_SUBJECTS)]
        armed = readers(fits(rules.values(), inventory, pipeline.site.devices, subjects), name)
        limits = pipeline.site.tuning.limits_of(name, pipeline.renaming.state.former.get(name), attribute)
        now = {
            "rules": {each: rules[each].title for each in armed.get(attribute, ())},
            "limits": [each.described() for each in limits],
            "equipment": piece and piece.id,
        }
        return inventory.meaning(name, attribute), index, pipeline.bank.first_time(index) if index >= 0 else 0, now

    def readings(_: str, since: float, until: float) -> Array:
        return charts.readings(live, db, index, max(since, first), until) if index >= 0 else np.zeros(0, HISTORY)

    meaning, index, first, now = live.read(look)
    time, _ = span(at, None, settings.tzinfo)
    found = why.account(db, settings, why.Known(lambda _: meaning, {}, readings), name, time, attribute)
    return Account.model_validate(found | found["series"][0] | now)
