"""Serves the HTTP application from a thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from quadwatch.console.app import create_app
from quadwatch.domain.errors import QuadwatchError
from quadwatch.runtime.gateway import Gateway
from quadwatch.settings import listen_address


@contextmanager
def serving(gateway: Gateway) -> Iterator[str]:
    """Yields the base URL, which matters when the port in the settings is 0."""
    host, port, _ = listen_address(gateway.settings.listen)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise QuadwatchError(
            f"cannot listen on {gateway.settings.listen}: {error.strerror}; choose another with --listen"
        ) from None
    server = uvicorn.Server(
        uvicorn.Config(create_app(gateway), log_config=None, log_level="warning", access_log=False, ws="none")
    )
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join(2)
