import logging
from contextlib import ExitStack
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import click

from quadwatch.cli import options, report_options
from quadwatch.cli.periods import moment
from quadwatch.cli.progress import progress
from quadwatch.cli.stopping import interruptible
from quadwatch.cli.table_options import table_options, take_hints
from quadwatch.domain.errors import UsageError
from quadwatch.domain.times import DAY
from quadwatch.settings.load import load

LEARNED_BEFORE = 28 * DAY  # of the stored log, before --since


@click.command()
@click.argument("files", nargs=-1, type=options.EXISTING_FILE)
@options.config
@click.option("--compare", type=options.EXISTING_FILE, help="Other settings: show which incidents would come and go.")
@click.option("--since", metavar="TIME", help="Report from this ISO date or time, or an age such as 30d.")
@report_options.until
@report_options.output
@report_options.as_json
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Processes to use. Default: one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://10.0.0.5:8786.")
@options.data_dir
@options.timezone
@options.sensitivity
@table_options
def backtest(
    files: tuple[Path, ...],
    config: Path | None,
    compare: Path | None,
    since: str | None,
    until: str | None,
    output: Path | None,
    as_json: bool,
    workers: int | None,
    scheduler: str | None,
    **flags: Any,
) -> None:
    """Report what Quadwatch would have said of FILES, or else of the stored log. It changes no data folder."""
    if workers and scheduler:
        raise UsageError("give --workers or --scheduler; a cluster has its own workers")
    if files and flags["data_dir"]:
        raise UsageError("give files, or --data-dir for the stored log; a backtest stores nothing")
    hints, path = take_hints(flags), report_options.destination(output, as_json, (*files, config, compare))
    settings = load(config, **flags)
    named = [
        (str(config or "the default settings"), settings),
        *([(str(compare), load(compare, **flags))] if compare else []),
    ]
    start, end = moment("--since", since, settings.tzinfo, -inf), moment("--until", until, settings.tzinfo, inf)
    if start >= end:
        raise UsageError("--since must be before --until")
    from quadwatch.backtest import sources
    from quadwatch.backtest.backtest import Trial, backtest
    from quadwatch.backtest.workers import Cores, cluster
    from quadwatch.runtime.first_run import compile_side_by_side

    logging.getLogger("quadwatch").setLevel(logging.WARNING)  # each share's trainings are of no interest
    with interruptible("no report was made"), ExitStack() as stack:
        source: sources.Source = partial(sources.from_files, files, hints)
        if not files:
            db = stack.enter_context(sources.untouched(settings.data_dir))
            source = partial(sources.from_log, db, start - LEARNED_BEFORE, end)
        if not scheduler:
            compile_side_by_side()
        enter = stack.enter_context
        pool = enter(cluster(scheduler)) if scheduler else enter(Cores(workers).started_for(files))
        advance = enter(progress("Backtesting", 1))
        report = backtest(source, [Trial(*each) for each in named], pool, start, end, advance, counts_gaps=not files)
    report_options.write(report, path, as_json)
