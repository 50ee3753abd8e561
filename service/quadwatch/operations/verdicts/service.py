"""Makes the commands for verdicts, and stores what they say."""

from quadwatch.domain.commands import Retrain
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.verdicts import GiveVerdict, RevokeVerdicts, Verdict
from quadwatch.operations.verdicts import verdicts
from quadwatch.pipeline.pipeline import Output
from quadwatch.store import incidents
from quadwatch.store.database import Database


def verdict_on(db: Database, incident_id: str, is_true: bool, author: str, note: str, now: float) -> GiveVerdict:
    if (incident := incidents.get(db, incident_id)) is None:
        raise QuadwatchError(f"there is no incident {incident_id}")
    return GiveVerdict(now, author, Verdict.on(incident, is_true, author, now, note))


def revocation(db: Database, whose: str, author: str, now: float) -> tuple[RevokeVerdicts, Retrain]:
    command = RevokeVerdicts(now, author, whose, *verdicts.revocable(db, whose))
    if not command.incidents:
        raise QuadwatchError(f"{whose} has no verdict to revoke; `quadwatch incidents verdicts` lists the authors")
    # Forced, since the model in use may have learned from them, and would be defended by the comparison.
    return command, Retrain(now, author, f"the verdicts of {whose} were revoked", force=True)


def record_verdicts(db: Database, output: Output) -> None:
    for command in output.commands:
        if isinstance(command, GiveVerdict):
            verdicts.add(db, command.verdict)
        elif isinstance(command, RevokeVerdicts):
            verdicts.revoke(db, command.whose)
