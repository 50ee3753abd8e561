"""Tables as numbers. How a column is encoded depends on the training rows alone."""

import logging
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.rows import Value
from quadwatch.ingest.decoders.values import from_text
from quadwatch.ingest.recordings.typed_columns import Table
from quadwatch.methods.contract import ANOMALOUS, NORMAL, UNKNOWN

log = logging.getLogger(__name__)

LEAST_TRAINING_ROWS = 10
MAX_WORDS = 32  # of a text column; the rarer ones share a feature
MAX_FEATURES = 1_000
LARGEST = 1e15
_UNNAMED = re.compile(r"(unnamed: ?\d+)?", re.IGNORECASE)  # as pandas names an index that it read back
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)

Column = list[Value | None]


@dataclass(frozen=True)
class Dataset:
    """The training rows, then the judged rows. A missing reading is NaN."""

    rows: Array
    labels: Array
    training: int  # how many rows

    @property
    def truth(self) -> Array:
        return self.labels[self.training :]


def load(test: Table, train: Table | int, label: str, anomaly: str, ignored: tuple[str, ...] = ()) -> Dataset:
    """`train` is another table, or how many of `test`'s first rows to train on."""
    test, train = _without_total(test), _without_total(train) if isinstance(train, Table) else train
    label_at = test.index(label)
    left_out = {label_at, *test.time_columns, *(_index(name, test, train) for name in ignored)}
    chosen = [at for at, name in enumerate(test.header) if at not in left_out and not _UNNAMED.fullmatch(name.strip())]
    labels = test.columns[label_at]
    if isinstance(train, Table):
        training = len(train.columns[0])
        columns = [train.columns[_place(at, test, train)] + test.columns[at] for at in chosen]
        own = _find(test.header[label_at], train)
        labels = ([None] * training if own is None else train.columns[own]) + labels
    else:
        training, columns = train, [test.columns[at] for at in chosen]
    if training >= len(labels):
        raise UsageError(f"{test.name} has {len(labels)} rows, so training on {training} leaves none to judge")
    features = [
        feature
        for at, column in zip(chosen, columns, strict=True)
        for feature in _features(test.header[at], column, training or len(labels))
    ]
    if not features:
        raise UsageError(f"{test.name} has no column left to judge by")
    if len(features) > MAX_FEATURES:
        raise UsageError(f"{test.name} gives {len(features)} features, and the limit is {MAX_FEATURES}; use --ignore")
    dataset = Dataset(np.column_stack(features), _labels(labels, anomaly, test.header[label_at]), training)
    if unlabelled := int((dataset.truth == UNKNOWN).sum()):
        if unlabelled == len(dataset.truth):
            raise QuadwatchError(f"{test.name}: no judged row has a label in {test.header[label_at]!r}")
        log.warning("Judged rows with no label, which are left out of the figures: %d.", unlabelled)
    return dataset


def filled(rows: Array, training: int) -> Array:
    """For methods that need every reading: the latest one before it, or else the training rows' median."""
    missing = np.isnan(rows)
    if not missing.any():
        return rows
    latest = np.maximum.accumulate(np.where(missing, 0, np.arange(len(rows))[:, None]))
    rows = np.take_along_axis(rows, latest, axis=0)
    return np.where(np.isnan(rows), np.nanmedian(rows[: training or None], axis=0), rows)


def _without_total(table: Table) -> Table:
    """A spreadsheet's closing row of sums is no reading."""
    first = table.columns[0]
    if len(first) > 1 and _TOTAL.fullmatch(str(first[-1])) and first.count(first[-1]) == 1:
        log.info("Leaving out the last row of %s, which is a total.", table.name)
        return replace(table, columns=[column[:-1] for column in table.columns])
    return table


def _find(name: str, table: Table) -> int | None:
    """By name only: in another table, the same number may be another column."""
    try:
        at = table.index(name)
    except UsageError:
        return None
    return None if name.isdecimal() and table.header[at].strip() != name else at


def _index(name: str, test: Table, train: Table | int) -> int | None:
    is_only_in_training = isinstance(train, Table) and _find(name, train) is not None and _find(name, test) is None
    return None if is_only_in_training else test.index(name)


def _place(at: int, test: Table, train: Table) -> int:
    name = test.header[at]
    if train.header[: at + 1] == test.header[: at + 1]:
        return at
    if test.header.count(name) > 1:
        raise UsageError(f"{test.name} has two columns named {name!r}, so they cannot be matched with {train.name}")
    if (found := _find(name, train)) is None:
        raise UsageError(f"{train.name} has no column {name!r}, which {test.name} has; leave it out with --ignore")
    return found


def _features(name: str, column: Column, training: int) -> list[Array]:
    known = [cell for cell in column[:training] if cell is not None]
    if not known:
        log.warning("Leaving out %r, which is empty in the training rows.", name)
        return []
    if sum(isinstance(cell, str) for cell in known) <= 0.1 * len(known):  # a stray word is a missing reading
        return [np.array([None if isinstance(cell, str) else cell for cell in column], float).clip(-LARGEST, LARGEST)]
    counts = Counter(map(_folded, known))
    if len(counts) > max(MAX_WORDS, len(known) / 2):
        log.warning("Leaving out %r, whose text hardly repeats.", name)
        return []
    words = {word: code for code, (word, _) in enumerate(counts.most_common(MAX_WORDS))}
    codes = np.array([None if cell is None else words.get(_folded(cell), len(words)) for cell in column], float)
    return [np.where(np.isnan(codes), np.nan, codes == code) for code in range(len(words) + 1)]


def _folded(cell: Value | None) -> Value | None:
    return cell.casefold() if isinstance(cell, str) else cell


def _labels(cells: Column, anomaly: str, name: str) -> Array:
    wanted, found = _folded(from_text(anomaly)), dict.fromkeys(_folded(cell) for cell in cells if cell is not None)
    if wanted not in found:
        problem = f"no row has {anomaly!r} in {name!r}, which holds {', '.join(map(str, list(found)[:8])) or 'nothing'}"
        if len(found) > 1:
            raise UsageError(problem)
        log.warning("Only false alarms can be counted: %s.", problem)
    return np.array([UNKNOWN if cell is None else ANOMALOUS if _folded(cell) == wanted else NORMAL for cell in cells])
