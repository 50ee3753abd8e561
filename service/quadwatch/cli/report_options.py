"""What `report` and `backtest` share: the period, and where the result goes."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from quadwatch.domain.errors import QuadwatchError, UsageError

if TYPE_CHECKING:
    from quadwatch.operations.reports.report import Report

DEFAULT_FILE = Path("quadwatch-report.html")

until = click.option("--until", metavar="TIME", help="The end of the period.")
as_json = click.option("--json", "as_json", is_flag=True, help="Write JSON in place of the page.")
output = click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, writable=True, path_type=Path),
    help=f"Default: standard output, or {DEFAULT_FILE} if that is a terminal.",
)


def destination(output: Path | None, as_json: bool, inputs: tuple[Path | None, ...]) -> Path | None:
    """None is standard output. It is checked first, since the work may take long."""
    if output is None:
        return DEFAULT_FILE if sys.stdout.isatty() and not as_json else None
    if output.is_file() and any(output.samefile(path) for path in inputs if path):
        raise UsageError(f"{output} is being read, and would be overwritten; give the output another name")
    if not output.parent.is_dir():
        raise UsageError(f"cannot write {output}: there is no folder {output.parent}")
    return None if str(output) == "-" else output


def write(report: "Report", path: Path | None, as_json: bool) -> None:
    from quadwatch.operations.reports import page, text

    content = page.as_json(report) if as_json else page.as_html(report).encode()
    if path is None:
        sys.stdout.buffer.write(content)
    else:
        try:
            path.write_bytes(content)
        except OSError as error:
            raise QuadwatchError(f"cannot write {path}: {error.strerror}") from None
    click.echo(text.as_text(report) + (f"\nThe report is in {path}" if path else ""), err=True)
