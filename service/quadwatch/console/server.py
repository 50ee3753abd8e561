"""Serves the HTTP application from a thread."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn

from quadwatch.console import local
from quadwatch.console.app import create_app
from quadwatch.console.connections import BoundedProtocol, BoundedServer
from quadwatch.domain.errors import QuadwatchError
from quadwatch.runtime.wiring import Assembly
from quadwatch.settings import listen_address


@contextmanager
def serving(assembly: Assembly) -> Iterator[str]:
    """Yields the base URL, which matters when the port in the settings is 0."""
    host, port, _ = listen_address(assembly.settings.listen)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise QuadwatchError(
            f"cannot listen on {assembly.settings.listen}: {error.strerror}; choose another with --listen"
        ) from None
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://{f'[{reachable}]' if ':' in host else reachable}:{listener.getsockname()[1]}"
    key = secrets.token_urlsafe(32)
    app = create_app(assembly, key)
    # The application reads the proxy's headers itself, once it has noted who is really connected.
    quiet: dict[str, Any] = {"log_config": None, "log_level": "warning", "access_log": False}
    server = BoundedServer(uvicorn.Config(app, http=BoundedProtocol, ws="none", proxy_headers=False, **quiet))
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        with local.announced(assembly.settings.data_dir, local.Running(url, key)):
            yield url
    finally:
        server.should_exit = True
        thread.join(2)
