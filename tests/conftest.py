import os

import pytest
from hypothesis import settings

from support.processes import Mosquitto, Peer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("QUADWATCH_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as running:
        yield running


@pytest.fixture
def peer(broker):
    with Peer(broker.port) as connected:
        yield connected
