"""The server process that a host's sessions share, started whenever there is need and none."""

import itertools

from ._child import Command
from ._connection import Connection
from ._error import CarrelError
from ._extension import Extensions
from ._tasks import SharedWork
from .shapes import Fields


class Server:
    def __init__(self, command: Command, handshake: Fields) -> None:
        self.extensions = Extensions()
        self._command = command
        self._handshake = handshake
        self._connection: Connection | None = None
        self._starting = SharedWork(self._start)
        self._is_closed = False
        self._ids = itertools.count(1)

    @property
    def live(self) -> Connection | None:
        return self._connection if self._connection and not self._connection.error else None

    def next_id(self) -> str:
        """A name for a session or a turn."""
        return str(next(self._ids))

    async def connect(self) -> Connection:
        if self._is_closed:
            raise CarrelError("disposed", "the host has been closed")
        return self.live or await self._starting.join()

    async def close(self) -> None:
        self._is_closed = True
        await self._starting.settled()
        if self._connection:
            await self._connection.close()

    async def _start(self) -> Connection:
        connection = Connection(self._command)
        await connection.start(self._handshake)
        self._connection = connection
        return connection
