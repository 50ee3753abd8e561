import logging
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import click
from msgspec import json

from quadwatch.cli import options
from quadwatch.cli.progress import progress
from quadwatch.cli.stopping import interruptible
from quadwatch.cli.table_options import table_options, take_hints
from quadwatch.domain.errors import UsageError
from quadwatch.domain.events import Entry
from quadwatch.ingest.recordings.reader import read
from quadwatch.settings.load import load

log = logging.getLogger(__name__)

_OUTPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.EXISTING_FILE)
@click.option(
    "--alerts", "alerts_file", type=_OUTPUT, default="-", help="Write the alerts here. Default: standard output."
)
@click.option("--rows", "rows_file", type=_OUTPUT, help="Write the scored rows here.")
@options.data_dir
@options.config
@options.timezone
@options.sensitivity
@table_options
def replay(
    files: tuple[Path, ...], alerts_file: Path, rows_file: Path | None, data_dir: Path | None, **flags: Any
) -> None:
    """Score recordings or tables. With --data-dir, keep what is learned for `run`."""
    hints = take_hints(flags)
    with ExitStack() as stack:
        # Only the flag counts: a trial replay must not end up in the live gateway's folder.
        settings = load(
            **flags, data_dir=data_dir or Path(stack.enter_context(TemporaryDirectory(prefix="quadwatch-")))
        )
        outputs = [path for path in (alerts_file, rows_file) if path and str(path) != "-"]
        _check_outputs(files, outputs)
        from quadwatch.runtime import replay as runtime
        from quadwatch.runtime.engine import Engine
        from quadwatch.runtime.first_run import compile_side_by_side
        from quadwatch.runtime.readiness import learning_summary
        from quadwatch.runtime.tally import Tally

        alerts, rows = _open(alerts_file, stack), rows_file and _open(rows_file, stack)
        stack.enter_context(interruptible("run the same command again to go on" if data_dir else "nothing was kept"))
        compile_side_by_side()
        engine = stack.enter_context(closing(Engine(settings)))
        advance = stack.enter_context(
            progress("Replaying", sum(path.stat().st_size for path in files), alerts.isatty())
        )
        tally, encode = Tally(), json.Encoder().encode_lines
        for number, step in enumerate(runtime.replay(engine, read(files, settings.tzinfo, advance, hints))):
            if not number:  # only now is it certain that the replay is not refused
                for path in filter(Path.is_file, outputs):
                    path.write_bytes(b"")
            alerts.write(encode(incident.alert(settings.prices) for incident in step.output.incidents))
            if rows:
                entries = (event for event in step.output.events if isinstance(event, Entry))
                rows.write(
                    encode(
                        row.scored(entry.device) | {"record": entry.record} for entry in entries for row in entry.rows
                    )
                )
            tally.add(step)
        log.info("%s", tally.totals())
        for line in tally.rejections():
            log.warning("%s", line)
        for line in (learning_summary(engine.pipeline), *tally.by_risk()):
            log.info("%s", line)


def _check_outputs(files: tuple[Path, ...], outputs: list[Path]) -> None:
    for output in outputs:
        if output.is_file() and any(map(output.samefile, files)):
            raise UsageError(f"{output} is being replayed, and would be overwritten; give the output another name")
    if len({output.resolve() for output in outputs}) < len(outputs) and not outputs[0].is_char_device():
        raise UsageError("--alerts and --rows need a file each")


def _open(path: Path, stack: ExitStack) -> IO[bytes]:
    try:
        return stack.enter_context(click.open_file(path, "ab"))
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
