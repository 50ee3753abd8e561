"""A report on a data folder. It only reads, and needs no running gateway."""

from quadwatch.detect.tuning import Tuning
from quadwatch.domain.adjustments import Adjustment
from quadwatch.domain.commands import Adjust, UndoAdjustment
from quadwatch.operations.inventory import stored
from quadwatch.operations.notify import silences
from quadwatch.operations.reports.gathering import gather
from quadwatch.operations.reports.known import Known
from quadwatch.operations.reports.report import Report
from quadwatch.operations.reports.summary import Period
from quadwatch.settings import Settings
from quadwatch.store import log, log_search, rejections
from quadwatch.store.database import Database


def build_report(
    db: Database,
    settings: Settings,
    since: float,
    until: float,
    building: str | None = None,
    known: Known | None = None,
) -> Report:
    """A gateway gives `known`, which is quicker than to load the folder's inventory."""
    if known is None:
        snapshot = stored.read(db, settings)
        known = Known.of(snapshot.devices, snapshot.inventory)
    report_data = gather(db, known, _tuning(db, settings), settings.tzinfo, since, until, building)
    for silence in silences.active(db, until):
        report_data.note("silenced", [f"{silence.scope}: {silence.reason}".removesuffix(": ")])
    for rejection in rejections.latest(db) if building is None else ():
        if since <= rejection.received <= until:
            report_data.note_rejection(rejection)
    return Period(settings, since, until).report(report_data, building=building)


def _tuning(db: Database, settings: Settings) -> Tuning:
    """With the operators' adjustments."""
    adjustments: dict[str, Adjustment] = {}
    for event in log_search.decisions(db, log.end(db)):
        if isinstance(event, Adjust):
            adjustments[event.adjustment.id] = event.adjustment
        elif isinstance(event, UndoAdjustment):
            adjustments.pop(event.id, None)
    tuning = Tuning(settings)
    tuning.adjust(adjustments.values())
    return tuning
