"""Keeps clients that connect and say nothing from using up the process's file descriptors.

uvicorn waits for a first request without end, and its own limit on connections answers 503 to everyone once it is
reached. Here the connection that has waited longest gives way instead, so a client with a request is always served.
"""

import asyncio
import socket

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 200  # well below the 1,024 descriptors that a service gets by default
REQUEST_TIME = 10.0  # seconds in which a whole request must arrive
ACCEPTED_AT_ONCE = 32  # before any of them is counted
QUEUED_BY_THE_SYSTEM = 2048  # these cost the process no descriptor


class BoundedProtocol(H11Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._begin_waiting()
        others = [each for each in self.connections if isinstance(each, BoundedProtocol)]
        others = [each for each in others if not each.is_dropped]
        if len(others) > MAX_CONNECTIONS:
            min(filter(BoundedProtocol._waits_for_client, others), key=lambda each: each._deadline.when())._drop()

    def on_response_complete(self) -> None:
        self._deadline.cancel()
        self._begin_waiting()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    def _begin_waiting(self) -> None:
        self.is_dropped, self._deadline = False, self.loop.call_later(REQUEST_TIME, self._time_out)

    def _waits_for_client(self) -> bool:
        is_answering = self.cycle is not None and not self.cycle.response_complete
        return not is_answering or self.conn.their_state is h11.SEND_BODY or self.flow.write_paused

    def _time_out(self) -> None:
        if self._waits_for_client() and not self.transport.get_write_buffer_size():  # a slow download may go on
            self._drop()

    def _drop(self) -> None:
        self.is_dropped = True
        self.transport.abort()


class BoundedServer(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # asyncio has one number for the system's queue and for how many it takes from that in one go.
        self.config.backlog = ACCEPTED_AT_ONCE
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(QUEUED_BY_THE_SYSTEM)
