import time
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from quadwatch.cli import options, report_options
from quadwatch.cli.periods import moment
from quadwatch.cli.progress import waiting
from quadwatch.domain.errors import UsageError
from quadwatch.domain.times import DAY
from quadwatch.settings.load import load
from quadwatch.store.database import open_for_reading

DEFAULT_LENGTH = 7 * DAY


@click.command()
@click.option(
    "--since", metavar="TIME", help="An ISO date or time, or an age such as 7d. Default: the last stored week."
)
@report_options.until
@click.option("--building", metavar="NAME", help="Report on this building alone.")
@report_options.output
@report_options.as_json
@options.data_dir
@options.config
@options.timezone
def report(
    since: str | None, until: str | None, building: str | None, output: Path | None, as_json: bool, **flags: Any
) -> None:
    """Write one HTML page on a period's pages, standing problems and blind spots. Needs no running gateway."""
    settings, path = load(**flags), report_options.destination(output, as_json, (flags["config"],))
    with closing(open_for_reading(settings.data_dir)) as db, waiting("Reading"):
        from quadwatch.operations.reports.build import build_report
        from quadwatch.operations.reports.charts import last_stored

        stored_until = last_stored(db) or time.time()
        end = moment("--until", until, settings.tzinfo, max(time.time(), stored_until) if since else stored_until)
        start = moment("--since", since, settings.tzinfo, end - DEFAULT_LENGTH)
        if start >= end:
            raise UsageError("--since must be before --until, and in the past")
        made = build_report(db, settings, start, min(end, max(time.time(), stored_until, start)), building)
    if building and not made.series and not made.worst:
        raise UsageError(f"no device is in a building named {building!r}; `quadwatch inventory` lists them")
    report_options.write(made, path, as_json)
