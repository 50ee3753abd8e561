import io
import logging
import os
import socket
from contextlib import closing

import pytest

from support.desk import Desk


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Apprise knows the real services' addresses, and no test may reach one."""
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            raise socket.gaierror(f"{host} is not loopback")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def logged():
    """What the program's own log would get. `caplog` also listens to loggers that are cut off from it."""
    handler = logging.StreamHandler(stream := io.StringIO())
    logging.getLogger().addHandler(handler)
    yield stream.getvalue
    logging.getLogger().removeHandler(handler)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    with closing(Desk(tmp_path / "data", monkeypatch)) as made:
        yield made
