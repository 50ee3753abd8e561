import gc
import os
from collections import defaultdict
from functools import partial
from math import ceil

import pytest
from hypothesis import settings

from quadwatch.runtime.garbage import YOUNG_OBJECTS
from support.processes import Mosquitto, Peer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    sampled = defaultdict(list)
    for item in items:
        if mark := item.get_closest_marker("sampled"):
            sampled[item.path, item.originalname, *mark.args].append(item)
    for (*_, quick), cases in sampled.items():
        for number, case in enumerate(cases):
            if number % ceil(len(cases) / quick):
                case.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def brief_collections():
    """A gateway collects in full when it loads its state. Inside a test, that would walk all that pytest holds."""
    gc.set_threshold(YOUNG_OBJECTS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gc, "collect", partial(gc.collect, 1))
        yield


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
