"""The live controls of the models that judge readings together."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from msgspec import structs
from pydantic import BaseModel, ConfigDict, Field

from quadwatch.console.access import Commands, Live, Operator
from quadwatch.detect.joint.controls import EVERYTHING, MAX_TUNINGS, scopes
from quadwatch.detect.joint.detector import Joint
from quadwatch.detect.joint.roster import Panel
from quadwatch.domain.commands import ClearJoint, JointCommand, RegroupJoint, TuneJoint
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings.joint import LearningRate, Minutes, Vigilance

router = APIRouter(prefix="/joint", tags=["joint"])


class Zone(BaseModel):
    zone: str
    devices: list[str]
    readings: int
    state: str
    score: float
    vigilance: float
    learning_rate: float
    interval_minutes: int


class Zones(BaseModel):
    method: str
    total: int
    zones: list[Zone] = Field(description="A large zone is judged in parts, and is listed once for each.")
    tunings: dict[str, dict[str, bool | int | float]] = Field(description="What operators have set, by target.")


class Target(BaseModel):
    model_config = ConfigDict(extra="forbid")
    target: str = Field(max_length=1000, description='A device, a zone, anything wider, or "" for everything.')


class Tune(Target):
    """A field that is left out stays as it is."""

    vigilance: Vigilance | None = None
    learning_rate: LearningRate | None = None
    interval_minutes: Minutes | None = None
    paused: bool | None = None
    reset: bool = Field(False, description="First drop the vigilance, learning rate and interval set for this target.")


class Regroup(Target):
    zone: str | None = Field(None, min_length=1, max_length=1000, description="Default: each device's own zone.")


class Done(BaseModel):
    devices: int = Field(description="How many the target has now.")


@router.get("")
def list_zones(
    live: Live,
    under: str = EVERYTHING,
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Zones:
    def look(pipeline: Pipeline) -> Zones:
        joint = pipeline.detectors.joint
        panels = sorted(
            (p for p in joint.state.roster.panels.values() if under in scopes(p.zone)), key=lambda p: p.zone
        )
        tunings = {
            target: {name: value for name, value in structs.asdict(tuning).items() if value is not None}
            for target, tuning in joint.state.controls.tunings.items()
        }
        zones = [_zone(joint, panel) for panel in panels[offset : offset + limit]]
        return Zones(method=joint.state.method, total=len(panels), zones=zones, tunings=tunings)

    return live.read(look)


@router.post("/tune")
def tune(control: Commands, live: Live, operator: Operator, wish: Tune) -> Done:
    """Set vigilance, learning rate or interval, or pause or resume."""
    tunings, method = live.read(lambda pipeline: _tuned(pipeline.detectors.joint))
    changes = dict.fromkeys(("vigilance", "learning_rate", "interval_minutes") if wish.reset else ())
    changes |= wish.model_dump(exclude_none=True, exclude={"target", "reset"})
    if not changes:
        raise HTTPException(400, "there is nothing to set: give a vigilance, a learning rate or an interval")
    if (wish.vigilance or wish.learning_rate) and method != "fuzzy-art":
        raise HTTPException(409, f"vigilance and learning rate belong to fuzzy-art, but joint_method is {method}")
    if len(tunings) >= MAX_TUNINGS and wish.target not in tunings:
        raise HTTPException(409, f"{MAX_TUNINGS} targets are tuned already; tune a building, not each device")
    return _command(control, live, TuneJoint(control.now(), operator, wish.target, changes))


@router.post("/regroup")
def regroup(control: Commands, live: Live, operator: Operator, wish: Regroup) -> Done:
    """Judge the target's present devices with another zone's, or with their own again. They learn anew."""
    return _command(control, live, RegroupJoint(control.now(), operator, wish.target, wish.zone))


@router.post("/clear")
def clear(control: Commands, live: Live, operator: Operator, wish: Target) -> Done:
    """Forget how the target's readings go together."""
    return _command(control, live, ClearJoint(control.now(), operator, wish.target))


def _tuned(joint: Joint) -> tuple[set[str], str]:
    return set(joint.state.controls.tunings), joint.state.method


def _zone(joint: Joint, panel: Panel) -> Zone:
    controls, settings, devices = joint.state.controls, joint.site.settings, list(dict.fromkeys(panel.devices))
    own, tunings = (
        controls.in_force(settings, panel.zone),
        [controls.in_force(settings, panel.zone, d) for d in devices],
    )
    state = joint.judge.describe(panel) if len(panel.serials) > 1 else "alone"
    return Zone(
        zone=panel.zone,
        devices=devices,
        readings=len(panel.serials),
        state="paused" if all(tuning.paused for tuning in tunings) else state,
        score=round(joint.state.scores.get(panel.id, (0.0,))[0], 3),
        vigilance=own.vigilance,
        learning_rate=own.learning_rate,
        interval_minutes=min(tuning.interval_minutes for tuning in tunings),
    )


def _command(control: Commands, live: Live, command: JointCommand) -> Done:
    reach = Joint.regrouped_by if isinstance(command, RegroupJoint) else Joint.reached_by
    tuned, method = live.read(lambda pipeline: _tuned(pipeline.detectors.joint))
    if method == "off":
        raise HTTPException(409, "joint_method is off")
    count = live.read(lambda pipeline: len(reach(pipeline.detectors.joint, command.target)))
    if not count and command.target not in tuned:
        raise HTTPException(404, f"no device or zone is named {command.target}")
    control.send(command)
    return Done(devices=count)
