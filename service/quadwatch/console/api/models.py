from itertools import pairwise
from typing import Any

from fastapi import APIRouter, HTTPException
from msgspec.structs import asdict
from pydantic import BaseModel, Field

from quadwatch.console.access import Commands, Db, Live, Operator
from quadwatch.domain.commands import Retrain, RollBack
from quadwatch.domain.models import RISK_JOB
from quadwatch.domain.times import iso
from quadwatch.operations.models import rollbacks
from quadwatch.risk.model import RiskModel
from quadwatch.store import models

router = APIRouter(tags=["models"])


class Run(BaseModel):
    name: str
    job: str
    time: str
    cause: str
    outcome: str
    reason: str
    figures: dict[str, Any]
    in_use: bool


class Waiting(BaseModel):
    job: str
    since: str
    cause: str


class RolledBack(BaseModel):
    time: str
    author: str
    model: str
    reason: str


class Activity(BaseModel):
    training: list[Waiting] = Field(description="The first is under way, and the others wait for it.")
    rollbacks: list[RolledBack] = Field(description="Newest first.")


class Retraining(BaseModel):
    reason: str = Field("asked for by an operator", max_length=500)


class Rollback(BaseModel):
    model: str | None = Field(None, min_length=1, description="Default: the risk model before the one in use.")
    reason: str = Field("rolled back by an operator", max_length=500)


@router.get("/models")
def list_models(db: Db, live: Live) -> list[Run]:
    """Every training run, newest first."""
    in_use = live.read(lambda pipeline: set(pipeline.models.state.models.values()))
    return [
        Run.model_validate(asdict(run) | {"time": iso(run.time), "in_use": run.name in in_use})
        for run in models.runs(db)
    ]


@router.get("/models/activity")
def get_activity(db: Db, live: Live) -> Activity:
    """Trainings that have not ended, and who rolled a model back and why."""
    requests = live.read(lambda pipeline: pipeline.models.waiting)
    return Activity(
        training=[Waiting(job=each.job, since=iso(int(each.time)), cause=each.reason) for each in requests],
        rollbacks=[RolledBack(**each._asdict()) for each in rollbacks.latest(db)],
    )


@router.post("/models/retrain", status_code=202)
def retrain(control: Commands, operator: Operator, wish: Retraining | None = None) -> dict[str, str]:
    """Ask for a training run. It appears in the list when it ends."""
    control.send(Retrain(control.now(), operator, (wish or Retraining.model_validate({})).reason))
    return {"status": "requested"}


@router.post("/models/rollback")
def roll_back(db: Db, control: Commands, live: Live, operator: Operator, wish: Rollback | None = None) -> Run:
    """Put a model that was once promoted back in use."""
    wish = wish or Rollback.model_validate({})
    run = _chosen([run for run in list_models(db, live) if run.outcome == "promoted"], wish.model)
    try:
        artifact = models.artifact(db, run.name)
    except LookupError:
        raise HTTPException(409, f"{run.name} is no longer stored") from None
    if run.job == RISK_JOB:
        try:
            RiskModel(run.name, artifact)  # the pipeline would drop the model in use before it found out
        except Exception as error:
            raise HTTPException(409, f"this version of Quadwatch cannot use {run.name}: {error}") from None
    control.send(RollBack(control.now(), operator, run.job, run.name, wish.reason))
    return run.model_copy(update={"in_use": True})


def _chosen(promoted: list[Run], name: str | None) -> Run:
    if name is None:
        runs = [run for run in promoted if run.job == RISK_JOB]
        for newer, older in pairwise(runs):
            if newer.in_use:
                return older
        raise HTTPException(409, "there is no earlier model to go back to")
    for run in promoted:
        if run.name == name:
            return run
    raise HTTPException(404, f"no model {name} was ever promoted")
