"""Takes operators' verdicts and revocations to the pipeline, and stores what comes of them."""

from typing import TYPE_CHECKING

from msgspec import to_builtins

from quadwatch.detectors.labels.defence import LabelDefence
from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.events import Command
from quadwatch.domain.labels import HELD, REVOKE_LABELS
from quadwatch.domain.verdicts import REVOKE_VERDICTS, VERDICT, Revocation, Verdict
from quadwatch.incidents.verdicts import Verdicts
from quadwatch.pipeline.pipeline import RETRAIN, Output, Pipeline
from quadwatch.store import held_labels, incidents, verdicts
from quadwatch.store.database import Database

if TYPE_CHECKING:
    from quadwatch.runtime.gateway import Gateway


def record_feedback(db: Database, output: Output) -> None:
    for command in [event for event in output.events if type(event) is Command]:
        if command.name == VERDICT:
            verdicts.add(db, Verdict.of(command))
        elif command.name == REVOKE_VERDICTS:
            verdicts.revoke(db, Revocation.of(command).author)
    for publication in output.publications:
        if publication.topic.startswith("zones/") and publication.topic.endswith(f"/{HELD}"):
            held_labels.add(db, publication.payload)


def label_defence(pipeline: Pipeline) -> LabelDefence:
    return next(detector for detector in pipeline.detectors if isinstance(detector, LabelDefence))


def verdict_stage(pipeline: Pipeline) -> Verdicts:
    return next(stage for stage in pipeline.stages if isinstance(stage, Verdicts))


def give_verdict(gateway: "Gateway", incident_id: str, is_true: bool, author: str, note: str) -> Verdict:
    """On the ingest thread, as are the two below."""
    if (incident := incidents.get(gateway.engine.db, incident_id)) is None:
        raise QuadwatchError(f"there is no incident {incident_id}")
    verdict = Verdict.on(incident, is_true, author, gateway.clock.now(), note)
    gateway.handle([verdict.command()])
    return verdict


def revoke_verdicts(gateway: "Gateway", whose: str, author: str) -> int:
    revocation, now = verdicts.revocation(gateway.engine.db, whose), gateway.clock.now()
    if not revocation.incidents:
        raise QuadwatchError(f"{whose} has no verdict to revoke; `quadwatch incidents verdicts` lists the authors")
    # Forced, since the model in use may have learned from them, and would be defended by the comparison.
    retraining = {"reason": f"the verdicts of {whose} were revoked", "force": True}
    gateway.handle(
        [Command(now, REVOKE_VERDICTS, to_builtins(revocation), author), Command(now, RETRAIN, retraining, author)]
    )
    return len(revocation.incidents)


def revoke_labels(gateway: "Gateway", principal: str, author: str) -> int:
    defence = label_defence(gateway.engine.pipeline)
    if not defence.knows(principal):
        raise QuadwatchError(f"no label from {principal} is remembered; names are case-sensitive")
    learned = defence.examples_from(principal)
    gateway.handle([Command(gateway.clock.now(), REVOKE_LABELS, {"principal": principal}, author)])
    return learned
