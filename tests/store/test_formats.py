"""Data folders that earlier versions wrote. Never make one again to pass a test: add a migration."""

import json
import shutil
from pathlib import Path

import pytest

from support.contents import contents
from support.engines import opened_engine
from support.traffic import message


@pytest.mark.parametrize("kept", sorted(Path(__file__).with_name("formats").iterdir()), ids=lambda path: path.name)
def test_a_kept_folder_opens_whole_and_scores_on(tmp_path, kept):
    shutil.unpack_archive(kept / "data.zip", tmp_path)
    with opened_engine(tmp_path) as engine:
        assert contents(engine) == json.loads((kept / "contents.json").read_text())

        reading = message(engine.pipeline.state.now + 60, "campus/alder/101/climate", {"temperature": 45})
        step = engine.process([reading] * 3)
        engine.commit(step)
        assert step.output.events[-1].rows[0].risk != "low"
