import pytest

from support.console import Site


@pytest.fixture
def site(tmp_path, broker):
    with Site(broker, tmp_path / "data") as running:
        yield running
