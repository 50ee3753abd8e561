import shutil
from contextlib import closing
from pathlib import Path

import pytest

from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.events import Tick
from quadwatch.store import series
from quadwatch.store.database import open_for_reading, open_for_writing
from support.engines import feed, opened_engine
from support.traffic import MONDAY, message

ONE, TWO = "campus/a/1/probe", "campus/a/2/probe"


def test_series_are_listed_and_read_by_name_without_a_pipeline(tmp_path):
    with opened_engine(tmp_path) as engine:
        feed(engine, [message(MONDAY + 60 * n, ONE, {"x": n, "mode": "auto"}) for n in range(3)])
        engine.checkpoint()
        feed(engine, [message(MONDAY + 600, ONE, {"x": 3, "y": 9})])
        engine.checkpoint()
    with closing(open_for_reading(tmp_path)) as db:
        assert list(series.find(db, ONE)) == [
            (ONE, "campus/a/1", "mode", False, None, MONDAY, MONDAY + 600, True),
            (ONE, "campus/a/1", "x", False, 0, MONDAY, MONDAY + 600, True),
            (ONE, "campus/a/1", "y", False, 1, MONDAY + 600, MONDAY + 600, True),
        ]
        assert series.readings(db, ONE, "x", since=MONDAY + 60)["value"].tolist() == [1, 2, 3]
        assert not len(series.readings(db, ONE, "mode"))
        assert not len(series.readings(db, TWO, "x"))


@pytest.mark.parametrize("relearn", [False, True])
def test_a_series_that_takes_over_a_number_gets_none_of_its_readings(tmp_path, relearn):
    with opened_engine(tmp_path) as engine:
        feed(engine, [message(MONDAY, ONE, {"x": 1}), Tick(MONDAY + 30)])
        engine.checkpoint()
        feed(engine, [ForgetDevice(MONDAY + 60, "ann", ONE, relearn), message(MONDAY + 120, TWO, {"x": 2})])
        engine.checkpoint()
        assert [(one.device, one.number) for one in series.find(engine.db)] == [(TWO, 0)]
        assert series.readings(engine.db, TWO, "x")["value"].tolist() == [2]


def test_a_checkpoint_writes_only_the_devices_that_spoke(tmp_path):
    with opened_engine(tmp_path) as engine:
        feed(engine, [message(MONDAY + n, f"campus/a/{n}/probe", {"x": 1}) for n in range(300)])
        engine.checkpoint()
        feed(engine, [message(MONDAY + 600, ONE, {"x": 2})])
        before = engine.db.total_changes
        engine.checkpoint()
        assert engine.db.total_changes - before < 20
        assert len(list(series.find(engine.db))) == 300


def test_a_folder_of_format_1_gets_its_names_from_its_checkpoint(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("formats") / "1" / "data.zip", tmp_path)
    with closing(open_for_writing(tmp_path)) as db:
        found = list(series.find(db))
        assert [one.is_learning for one in found] == [False] * 4
        for one in found:
            times = series.readings(db, one.device, one.attribute)["time"]
            assert (times[0], times[-1]) == (one.first, one.last)
