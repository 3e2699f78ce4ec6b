from collections.abc import Iterable
from typing import Any, Self, Unpack

from . import _answers, shapes
from ._attachment import Attachment
from ._error import CarrelError
from ._extension import Extension
from ._generated.agent import Agent
from ._generated.methods import ReplaceOptions, SessionMethods, StateOptions
from ._options import to_params
from ._server import Server
from ._tasks import Opening
from ._turn import QueuedTurn, Turn, begin


class Session(SessionMethods):
    """One conversation, with its own instance of each extension. Get one from `Host.open`.

    If the server dies, its calls fail as `exited`. The next call opens it again, with new instances
    whose `session_start` has the reason `restart`. Their guards have lost their state, and allow
    nothing until the agent's `recover` agrees to that or the session is reloaded.
    """

    def __init__(
        self, server: Server, extensions: Iterable[Extension], agent: Agent, params: shapes.Fields
    ) -> None:
        self._server = server
        self._agent = agent
        params = {**params, "answers": _answers.answers_of(agent)}
        self._attachment = Attachment(server, extensions, params, self._hear)

    @property
    def epoch(self) -> int:
        """Starts at 1 in each server, and advances on reload, new, fork and switch."""
        return self._attachment.epoch

    @property
    def extensions(self) -> tuple[Extension, ...]:
        return self._attachment.extensions

    @property
    def registrations(self) -> shapes.Registrations:
        """What the extensions offer now."""
        return self._attachment.registrations

    @property
    def name(self) -> str | None:
        return self._attachment.params.get("name")

    def is_subscribed(self, event: str) -> bool:
        """Whether any extension handles this event, so that its payload is worth building."""
        return any(each["event"] == event for each in self.registrations["events"])

    async def reopen(self) -> None:
        """Opens it again now if its server has died, so that `registrations` are up to date."""
        await self._attachment.connect()

    def update(self, **state: Unpack[StateOptions]) -> None:
        """Replaces the parts of the state that are given. Every later call sees them."""
        self._attachment.update(to_params(state, StateOptions))

    def turn(self) -> Opening[Turn]:
        """Begins a turn, once the turns before it and any replacement are done."""
        return Opening(self._begin())

    async def reload(self, extensions: Iterable[Extension] | None = None) -> None:
        await self.replace({"type": "reload"}, extensions=extensions)

    async def replace(
        self,
        replacement: shapes.Replacement,
        *,
        extensions: Iterable[Extension] | None = None,
        **options: Unpack[ReplaceOptions],
    ) -> shapes.Replaced:
        """Ends this epoch and begins the next. If a new instance fails to activate, the old go on.

        `extensions`: For a reload, those to start in place of those that run.
        """
        params = to_params(options, ReplaceOptions)
        connection = await self._attachment.connect()
        if extensions is not None:
            extensions = tuple(extensions)
            id_in = self._server.extensions.id_in
            params["extensions"] = [await id_in(connection, each) for each in extensions]
        params["session"] = self._attachment.id
        params["replacement"] = replacement
        params["variables"] = self._attachment.variables
        epoch = self.epoch
        try:
            replaced: shapes.Replaced = await connection.request("session/replace", params)
        finally:
            if extensions is not None and self.epoch != epoch:
                self._attachment.extensions = tuple(extensions)
        return replaced

    def abort(self) -> None:
        """Aborts the running turn or compaction."""
        if connection := self._attachment.live:
            connection.notify("session/abort", {"session": self._attachment.id})

    async def send_to_terminal(self, client: str, event: shapes.TerminalEvent) -> None:
        """Queues an event for an instance's views. It fails once that, or its server, has ended."""
        if not self._attachment.live:
            raise CarrelError("exited", "the session's server has ended")
        await self._request("terminal/send", {"client": client, "event": event})

    async def dispose(self) -> None:
        """Aborts its work, sends `session_shutdown`, and ends the instances. It may be repeated."""
        await self._attachment.dispose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.dispose()

    async def _request(self, method: str, params: shapes.Fields) -> Any:
        connection = await self._attachment.connect()
        return await connection.request(method, {**params, "session": self._attachment.id})

    async def _begin(self) -> Turn:
        connection = await self._attachment.connect()
        return await begin(connection, self._attachment.id, self._server.next_id())

    async def _hear(self, method: str, params: shapes.Fields) -> object:
        params["session"] = self
        if queued := params.get("queuedTurn"):
            connection = await self._attachment.connect()
            params["queuedTurn"] = QueuedTurn(connection, self._attachment.id, queued)
        return await _answers.call(self._agent, method, params)
