import json
import logging
from pathlib import Path
from typing import Any, get_args

import click

from quadwatch.cli import table_options
from quadwatch.cli.options import EXISTING_FILE, FILE
from quadwatch.domain.errors import UsageError
from quadwatch.settings.detection import Balance

log = logging.getLogger(__name__)

TRAINING_SHARE = 0.3


@click.command()
@click.argument("test", type=EXISTING_FILE)
@click.option("--label", required=True, metavar="COLUMN", help="The column that says which rows are anomalies.")
@click.option("--anomaly", required=True, metavar="VALUE", help="What it holds for an anomaly.")
@click.option("--train", type=EXISTING_FILE, help="A table of mostly normal rows to learn from. It needs no labels.")
@click.option("--train-rows", type=click.IntRange(1), metavar="N", help="Learn from the first N rows. Default: 30%.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Repeatable.")
@click.option(
    "--method",
    "wishes",
    multiple=True,
    metavar="NAME",
    help="Repeatable: a method, such as stacking, or unsupervised, semi-supervised or supervised. Default: all.",
)
@click.option("--labels", type=click.IntRange(0, 1000), metavar="N", help="Semi-supervised: the budget. Default: 20.")
@click.option("--ask", type=click.Choice(["active", "random"], False), help="Semi-supervised: how rows are chosen.")
@click.option("--folds", type=click.IntRange(2, 100), metavar="N", help="Cross-validate the methods that use labels.")
@click.option("--resampler", type=click.Choice(get_args(Balance), False), help="Supervised: even out the classes.")
@click.option(
    "--vigilance", type=click.FloatRange(0, 1, min_open=True, max_open=True), help="Fuzzy ART. Default: 0.75."
)
@click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True), help="Fuzzy ART. Default: 0.5.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), metavar="N", help="Default: 0.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--predictions", type=FILE, help="Write each method's 0 or 1 for every judged row, as JSON.")
@click.option("--report", type=FILE, help="Write an HTML page with curves and confusion matrices.")
@table_options.decimal
@table_options.encoding
def evaluate(
    test: Path,
    label: str,
    anomaly: str,
    train: Path | None,
    train_rows: int | None,
    ignore: tuple[str, ...],
    wishes: tuple[str, ...],
    as_json: bool,
    predictions: Path | None,
    report: Path | None,
    decimal: str | None,
    encoding: str | None,
    **options: Any,
) -> None:
    """Compare detection methods on a labelled table."""
    from quadwatch.evaluation import dataset, results, trial
    from quadwatch.evaluation.catalogue import METHODS, choose
    from quadwatch.evaluation.fitting import Options
    from quadwatch.ingest.recordings.typed_columns import read_table

    if train and train_rows:
        raise UsageError("give --train or --train-rows, not both")
    _check_outputs([test, train], [predictions, report])
    chosen, table = choose(wishes), read_table(test, decimal, encoding)
    if not (train or train_rows) and any(METHODS[name].family == "unsupervised" for name in chosen):
        train_rows = int(TRAINING_SHARE * len(table.columns[0]))
        log.info("Training on the first %d rows; --train or --train-rows chooses others.", train_rows)
    data = dataset.load(
        table, read_table(train, decimal, encoding) if train else train_rows or 0, label, anomaly, ignore
    )
    found = trial.compare(
        chosen, data, Options(**{name: value for name, value in options.items() if value is not None})
    )
    if as_json:
        click.echo(json.dumps([result.figures for result in found], indent=2))
    else:
        _print([list(results.HEADINGS.values()), *(result.cells() for result in found)])
    if predictions:
        _write(predictions, json.dumps({result.method: result.predictions.tolist() for result in found}) + "\n")
    if report:
        from quadwatch.evaluation.report import render

        _write(report, render(test.name, found))


def _check_outputs(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    taken = [path.resolve() for path in inputs if path]
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise UsageError(f"{output} is given twice, and would be overwritten; give the output another name")
        if not output.parent.is_dir():
            raise UsageError(f"cannot write {output}: there is no folder {output.parent}")
        taken.append(output.resolve())


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _print(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(f"{cell:{'<' if at < 2 else '>'}{widths[at]}}" for at, cell in enumerate(row)))
