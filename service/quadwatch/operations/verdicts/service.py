"""Makes the commands for verdicts, and stores what they say."""

from msgspec.structs import replace

from quadwatch.domain.commands import Reopen, Retrain
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Command
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Ending
from quadwatch.domain.times import DAY
from quadwatch.domain.verdicts import GiveVerdict, RevokeVerdicts, Verdict
from quadwatch.operations.verdicts import verdicts
from quadwatch.operations.work import journal
from quadwatch.pipeline.output import Output
from quadwatch.store import incidents
from quadwatch.store.database import Database

REOPENS_WITHIN = DAY  # of the false verdict; later, a changed verdict is a lesson and no reason to page


def verdict_on(
    db: Database, incident_id: str, is_true: bool, author: str, note: str, now: float, revision: int | None = None
) -> GiveVerdict:
    if (incident := incidents.get(db, incident_id)) is None:
        raise QuadwatchError(f"there is no incident {incident_id}")
    return GiveVerdict(now, author, Verdict.on(incident, is_true, author, now, note, revision))


def with_reopening(db: Database, given: GiveVerdict) -> list[Command]:
    """A true verdict brings back what a false one has ended."""
    incident = incidents.get(db, given.verdict.incident)
    if not (incident and given.verdict.is_true) or given.time - incident.updated_at > REOPENS_WITHIN:
        return [given]
    ended = tuple(_as_before(each, incident) for each in incident.conditions if each.ending is Ending.FALSE_ALARM)
    if not ended or journal.successor(db, incident.id):
        return [given]
    return [given, Reopen(given.time, given.author, incident.id, ended)]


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
        elif isinstance(command, Reopen):
            causes = {each.cause for each in command.conditions}
            for heir in [each for each in output.incidents if causes & {c.cause for c in each.conditions}][:1]:
                journal.add(db, command.incident, "", journal.Line(command.time, command.author, "reopened", heir.id))


def _as_before(ended: Condition, incident: Incident) -> Condition:
    if ended.lasting and ended.ends_at == incident.updated_at:
        return replace(ended, ends_at=None, ending=None, is_over=False)
    return replace(ended, ending=Ending.RECOVERED if ended.lasting else Ending.NOT_AGAIN, is_over=False)
