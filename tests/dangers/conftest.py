from contextlib import closing

import pytest

from support.desk import Desk


@pytest.fixture
def desk(tmp_path, monkeypatch):
    with closing(Desk(tmp_path / "data", monkeypatch)) as made:
        yield made
