"""A notification's chart or report. The sender's thread makes them, as they take too long for the ingest thread."""

import logging
import multiprocessing
import sqlite3
import time
from contextlib import closing

from quadwatch.domain.incidents import Incident
from quadwatch.domain.times import MINUTE
from quadwatch.operations.notify.notifications import Enclosed, File, Line, Notification, Period
from quadwatch.operations.reports.build import build_report
from quadwatch.operations.reports.charts import incident_chart
from quadwatch.operations.reports.drawing import as_png
from quadwatch.operations.reports.page import as_html
from quadwatch.operations.reports.text import as_text
from quadwatch.settings import Settings
from quadwatch.store.database import open_for_reading

log = logging.getLogger(__name__)

CHART_TIME = 5.0  # seconds that a page may wait for its chart
CHARTS_REST = 5 * MINUTE  # after one that took too long, so that a run of pages does not wait each time
REPORT_TIME = 5 * MINUTE
_STEPS_BETWEEN_CHECKS = 20  # of SQLite's virtual machine


class Enclosures:
    """Whatever goes wrong here, the notification still goes out."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._no_chart_until = settings, 0.0
        self._last: tuple[Notification, Enclosed] | None = None  # so that a retry does not make it again

    def of(self, notification: Notification, with_files: bool) -> Enclosed:
        if self._last is None or self._last[0] != notification:
            made = Enclosed()
            if notification.report:
                made = self._report(notification.report, with_files)
            elif notification.charted and with_files and time.monotonic() >= self._no_chart_until:
                made = self._chart(notification.charted)
            self._last = notification, made
        return self._last[1]

    def _chart(self, incident: Incident) -> Enclosed:
        deadline = time.monotonic() + CHART_TIME
        try:
            with closing(open_for_reading(self._settings.data_dir)) as db:
                db.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
                chart = incident_chart(db, incident, self._settings.tzinfo)
            return (
                Enclosed((), (File("chart.png", "image/png", as_png(chart)),), chart.caption) if chart else Enclosed()
            )
        except Exception as error:
            self._no_chart_until = time.monotonic() + CHARTS_REST
            is_late = isinstance(error, sqlite3.OperationalError) and time.monotonic() > deadline
            log.warning("E-mail goes without charts for a while: %s", "one took too long" if is_late else repr(error))
            return Enclosed()

    def _report(self, period: Period, with_files: bool) -> Enclosed:
        """In a process of its own, since it loads all that the gateway has learned a second time."""
        try:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                text, page = pool.apply_async(_written, (self._settings, period)).get(REPORT_TIME)
        except Exception as error:
            log.error("The weekly report could not be made: %r", error)
            return Enclosed((Line("The report could not be made. `quadwatch report --since 7d` says why."),))
        lines = tuple(Line(line) for line in text.splitlines()[1:])  # the notification has a title already
        return Enclosed(lines, (File("quadwatch-report.html", "text/html", page.encode()),) * with_files)


def _written(settings: Settings, period: Period) -> tuple[str, str]:
    with closing(open_for_reading(settings.data_dir)) as db:
        report = build_report(db, settings, *period)
    return as_text(report), as_html(report)
