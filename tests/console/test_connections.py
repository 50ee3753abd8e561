"""Clients that connect and then say nothing, or too little."""

import resource
import socket
from contextlib import ExitStack

import psutil
import pytest

from quadwatch.console import connections
from support.api import http_client
from support.processes import GatewayProcess, wait_for

UNFINISHED = [b"", b"GET /healthz HT", b"POST /login HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{"]


def connect(url, says):
    client = socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=60)
    client.sendall(says)
    return client


@pytest.mark.parametrize("says", UNFINISHED)
def test_a_request_that_never_ends_is_hung_up_on(site, monkeypatch, says):
    monkeypatch.setattr(connections, "REQUEST_TIME", 0.1)
    with connect(site.url, says) as client:
        assert client.recv(1) == b""


def test_idle_connections_leave_descriptors_and_room_for_a_real_client(broker, peer, tmp_path):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    env = {"QUADWATCH_HARD_LIMITS": '[{"attribute": "heat", "max": 50}]'}
    with GatewayProcess(broker.url, tmp_path / "data", env=env) as gateway, ExitStack() as clients:
        process = psutil.Process(gateway.process.pid)
        process.rlimit(psutil.RLIMIT_NOFILE, (1024, 1024))
        for number in range(1100):
            clients.enter_context(connect(gateway.url, UNFINISHED[number % 3]))
        with http_client(gateway.url) as client:
            assert client.get("/healthz").status_code == 200
        assert process.num_fds() < 2 * connections.MAX_CONNECTIONS
        peer.publish("lab/oven", {"heat": 99})
        wait_for(lambda: any(topic == "quadwatch/alerts/high/limit" for topic, _ in peer.received), what="the alert")
