"""A session's presence in the server: opening it, hearing from it, and opening it again in the
next server if that one dies.
"""

import asyncio
import os
from collections.abc import Iterable

from . import shapes
from ._connection import Connection, Listener
from ._error import CarrelError
from ._extension import Extension, not_loaded
from ._server import Server
from ._tasks import SharedWork, ignore_failure, outlasting


class Attachment:
    def __init__(
        self,
        server: Server,
        extensions: Iterable[Extension],
        params: shapes.Fields,
        listener: Listener,
    ) -> None:
        self.id = server.next_id()
        self.extensions = tuple(extensions)
        self.params = params
        """What it is opened with, kept up with its state."""
        self.epoch = 0
        self.registrations = shapes.Registrations(
            extensions=[], tools=[], commands=[], flags=[], shortcuts=[], events=[], channels=[]
        )
        self._server = server
        self._listener = listener
        # Where `session/open` has been sent.
        self._connection: Connection | None = None
        # Whether its extensions have registered there, after which it takes requests.
        self._has_registered = False
        self._opening = SharedWork(self._open)
        self._is_disposed = False

    @property
    def variables(self) -> dict[str, str]:
        """For instances that start now. The server's own are those of when it was started."""
        given: dict[str, str] | None = self.params.get("variables")
        return dict(os.environ) if given is None else given

    @property
    def live(self) -> Connection | None:
        """The connection on which it takes requests now, if there is one."""
        connection = self._connection
        return connection if self._has_registered and connection and not connection.error else None

    async def connect(self) -> Connection:
        self._check_open()
        return self.live or await self._opening.join()

    def update(self, state: shapes.Fields) -> None:
        if self._connection:
            self._connection.notify("session/update", {**state, "session": self.id})
        # The server takes null for "as it was", except for the name.
        self.params |= {key: it for key, it in state.items() if it is not None or key == "name"}

    def abandon(self) -> asyncio.Future[object] | None:
        """Begins to dispose it, and gives the server's response if there will be one."""
        self._is_disposed = True
        self._has_registered = False
        if self._connection is None or self._connection.error:
            self._detach()
            return None
        response = self._connection.request("session/dispose", {"session": self.id})
        response.add_done_callback(lambda _: self._detach())
        response.add_done_callback(ignore_failure)
        return response

    async def dispose(self) -> None:
        """It is disposed even if the caller is cancelled."""
        try:
            if response := self.abandon():
                await outlasting(response)
        except CarrelError as error:
            if error.kind != "exited":
                raise

    def _check_open(self) -> None:
        if self._is_disposed:
            raise CarrelError("disposed", "the session has been disposed")

    def _detach(self) -> None:
        if self._connection:
            self._connection.listeners.pop(self.id, None)
        self._connection = None
        self._has_registered = False

    async def _open(self) -> Connection:
        is_restart = self.epoch > 0
        self._detach()
        connection = await self._server.connect()
        ids = [id for each in self.extensions for id in await self._load(connection, each)]
        self._check_open()
        self._connection = connection
        connection.listeners[self.id] = self._hear
        params = {**self.params, "session": self.id, "extensions": ids, "variables": self.variables}
        if is_restart:
            # The agent is at work by now, so one extension that fails must not stop the others.
            params |= {"startReason": "restart", "partial": True}
        try:
            await connection.request("session/open", params)
        except BaseException:
            self._detach()
            raise
        for extension in self.registrations["extensions"] if is_restart else []:
            await self._report({"type": "restarted", "extension": extension})
        return connection

    async def _load(self, connection: Connection, extension: Extension) -> list[int]:
        """Its number, or nothing if the session may go on without one that no longer loads."""
        try:
            return [await self._server.extensions.id_in(connection, extension)]
        except CarrelError as error:
            if extension.required or error.kind not in ("load", "notFound"):
                raise
            await self._report(not_loaded(extension.name, error.message))
            return []

    async def _report(self, report: shapes.Report) -> None:
        await self._listener("report", {"report": report})

    async def _hear(self, method: str, params: shapes.Fields) -> object:
        if method == "nameChanged":
            self.params["name"] = params["name"]
        if method == "registrationsChanged":
            self.epoch = params["epoch"]
            self.registrations = params["registrations"]
            self._has_registered = not self._is_disposed
        return await self._listener(method, params)
