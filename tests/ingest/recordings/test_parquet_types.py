import csv
import io
from decimal import Decimal
from uuid import UUID

import pytest

from quadwatch.ingest.recordings.converted import write_arrow
from support.console import run

pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")
ID = UUID(int=7)
COLUMNS = {
    "uuid": (lambda: pyarrow.array([ID.bytes, None], pyarrow.uuid()), str(ID)),
    "json": (lambda: pyarrow.array(['{"a": 1}', None], pyarrow.json_()), '{"a": 1}'),
    "string_view": (lambda: pyarrow.array(["a,b", None], pyarrow.string_view()), "a,b"),
    "dictionary": (lambda: pyarrow.array(["a", None]).dictionary_encode(), "a"),
    "decimal": (lambda: pyarrow.array([Decimal("1.5"), None]), "1.5"),
    "binary_view": (lambda: pyarrow.array([b"\xff", None], pyarrow.binary_view()), None),
    "coded_bytes": (lambda: pyarrow.array([b"\xff", None]).dictionary_encode(), None),
    "list": (lambda: pyarrow.array([[1], None]), None),
}


def test_a_structure_gives_a_column_for_each_field(tmp_path):
    table = pyarrow.table({"co2": [500], "env": [{"temp": 21.5, "water": {"leak": True}}]})
    write_arrow(table.schema, table.to_batches(), tmp_path / "a.csv")
    (row,) = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text()))
    assert row == {"co2": "500", "env.temp": "21.5", "env.water.leak": "true"}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_is_read_or_left_out_and_spoils_no_other(tmp_path, kind):
    column, text = COLUMNS[kind]
    times = ["2026-01-05T00:00:00Z", "2026-01-05T00:01:00Z"]
    parquet.write_table(pyarrow.table({"time": times, "odd": column(), "co2": [500, 9000]}), tmp_path / "a.parquet")
    table = parquet.read_table(tmp_path / "a.parquet")
    write_arrow(table.schema, table.to_batches(), tmp_path / "a.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text())))
    assert [(row.get("odd"), row["co2"]) for row in rows] == [(text, "500"), (text and "", "9000")]
    limits = {"QUADWATCH_HARD_LIMITS": '[{"attribute": "co2", "max": 5000}]'}
    assert '"kind":"limit"' in run("replay", tmp_path / "a.parquet", "--timezone", "UTC", env=limits).stdout
