"""The series that page as alarms, and those that have stopped doing so."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from quadwatch.console.access import Commands, Live, Operator
from quadwatch.domain.commands import ConfirmDisarmed
from quadwatch.pipeline.pipeline import Pipeline

router = APIRouter(prefix="/alarms", tags=["inventory"])


class Alarm(BaseModel):
    device: str
    attribute: str
    alarm: str
    state: str = Field(description="armed, disarmed, or confirmed as disarmed.")
    problem: str | None = None


class Confirmation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    device: str
    attribute: str | None = Field(None, description="Default: all of the device's that are disarmed.")


@router.get("")
def list_alarms(live: Live) -> list[Alarm]:
    """Those that are disarmed come first."""
    return live.read(_alarms)


@router.post("/confirm")
def confirm(control: Commands, live: Live, operator: Operator, wish: Confirmation) -> list[Alarm]:
    """Say that it is right for a series to be no alarm. Gives those that this has confirmed."""
    waiting = (each for each in live.read(_alarms) if each.problem and each.device == wish.device)
    if not (chosen := [each for each in waiting if wish.attribute in (None, each.attribute)]):
        raise HTTPException(404, f"no disarmed alarm of {wish.device} waits to be confirmed")
    control.send(*(ConfirmDisarmed(control.now(), operator, each.device, each.attribute) for each in chosen))
    live.outdate()
    return [each.model_copy(update={"state": "confirmed", "problem": None}) for each in chosen]


def _alarms(pipeline: Pipeline) -> list[Alarm]:
    state, found = pipeline.disarming.state, []
    for each in sorted(state.disarmed.values(), key=lambda each: (each.is_confirmed, each.device, each.attribute)):
        said, problem = ("confirmed", None) if each.is_confirmed else ("disarmed", each.text)
        found.append(Alarm(device=each.device, attribute=each.attribute, alarm=each.alarm, state=said, problem=problem))
    armed = sorted(pipeline.disarming.armed().items())
    return found + [Alarm(device=name, attribute=key, alarm=alarm, state="armed") for (name, key), alarm in armed]
