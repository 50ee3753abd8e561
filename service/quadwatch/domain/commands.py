"""The commands that the pipeline's own parts act on. Any other belongs to its package in `operations`."""

from typing import Any

from msgspec import to_builtins

from quadwatch.domain.adjustments import Adjustment
from quadwatch.domain.events import Command
from quadwatch.domain.incidents import Condition, Seen


class ForgetDevice(Command, tag="forget_device"):
    device: str
    relearn: bool = False  # it is expected back


class Retrain(Command, tag="retrain"):
    reason: str = "an operator asked"
    force: bool = False


class RollBack(Command, tag="model"):
    job: str
    model: str
    reason: str


class EndReplay(Command, tag="end_of_replay"):
    def audited(self) -> None:
        return None


class RevokeLabels(Command, tag="revoke_labels"):
    principal: str


class JointCommand(Command):
    target: str


class TuneJoint(JointCommand, tag="joint_tune"):
    changes: dict[str, bool | int | float | None]  # to the fields of a Tuning

    def audited(self) -> tuple[str, dict[str, Any]]:
        return "joint_tune", {"target": self.target, **self.changes}


class RegroupJoint(JointCommand, tag="joint_regroup"):
    zone: str | None


class ClearJoint(JointCommand, tag="joint_clear"):
    pass


class Restored(Command, tag="restored"):
    """The data folder came from a backup."""


class Reopen(Command, tag="reopen"):
    """An incident was ended as a false alarm, and it was none. Its conditions go on as a new one."""

    incident: str
    conditions: tuple[Condition, ...]

    def audited(self) -> tuple[str, dict[str, Any]]:
        return "reopen", {"incident": self.incident}


class Reannounce(Command, tag="reannounce"):
    """A silence has ended, and what it hid needs a revision that no one has seen."""

    incident: str

    def audited(self) -> None:
        return None


class Acknowledge(Command, tag="acknowledge"):
    incident: str
    risk: str
    take_over: bool = False
    seen: Seen | None = None  # None is all that the incident holds

    def audited(self) -> tuple[str, dict[str, Any]]:
        return "acknowledge", {"incident": self.incident, "risk": self.risk, "take_over": self.take_over}


class Split(Command, tag="split"):
    """All that anyone has heard of an incident is over. What a silence hides goes on as another."""

    incident: str

    def audited(self) -> None:
        return None


class ConfirmDisarmed(Command, tag="confirm_disarmed"):
    """It is right that this series is no longer an alarm."""

    device: str
    attribute: str


class Adjust(Command, tag="tune"):
    adjustment: Adjustment

    def audited(self) -> tuple[str, dict[str, Any]]:
        return "tune", to_builtins(self.adjustment)


class UndoAdjustment(Command, tag="undo_tuning"):
    id: str


class ApplySettings(Command, tag="reload"):
    """The settings were read again."""

    changed: tuple[str, ...] = ()  # names alone, since a value may be a secret
