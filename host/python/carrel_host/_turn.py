from collections.abc import Awaitable
from typing import Any, Self

from . import shapes
from ._connection import Connection
from ._error import CarrelError
from ._generated.methods import TurnMethods
from ._tasks import Opening


class Turn(TurnMethods):
    """One run of the agent, from a prompt until it settles. Get one from `Session.turn`.

    Until it is ended, no other turn begins and replacements wait. It does not outlive its server:
    from then on its calls fail, and its gate blocks.
    """

    def __init__(self, connection: Connection, session: str, id: str) -> None:
        self._connection = connection
        self._address = {"session": session, "turn": id}
        self._is_ended = False

    async def gate(self, call: shapes.ToolCall) -> shapes.Verdict:
        """Asks the gates. Whatever goes wrong, the call is blocked."""
        try:
            return await super().gate(call)
        except CarrelError as error:
            return {"block": True, "reason": f"Blocked: {error}"}

    async def run_tool(self, call: shapes.ToolCall) -> shapes.ToolResult:
        """Runs an extension's tool, or else the agent's, asking no gate. A failure is a result."""
        try:
            return await super().run_tool(call)
        except CarrelError as error:
            return _failed(error.message)

    async def filter_result(
        self, call: shapes.ToolCall, result: shapes.ToolResult
    ) -> shapes.ToolResult:
        """Passes a result through the `tool_result` handlers. After any failure, it is withheld."""
        try:
            return await super().filter_result(call, result)
        except CarrelError as error:
            return {**_failed(f"The result was withheld: {error}"), "details": {}}

    async def call_tool(self, call: shapes.ToolCall) -> shapes.ToolOutcome:
        """Prepares, gates, runs and filters one call. Whatever goes wrong, it counts as blocked."""
        try:
            return await super().call_tool(call)
        except CarrelError as error:
            reason = f"Blocked: {error}"
            blocked = shapes.Blocked(reason=reason, terminate=False)
            return {"call": call, "blocked": blocked, "result": _failed(reason)}

    async def aborted(self) -> bool:
        """Waits, and gives true when the turn is aborted or its server dies: stop the model call
        then. It gives false if you end the turn first.
        """
        try:
            await self._request("turn/aborted", {})
        except CarrelError:
            return not self._is_ended
        return True

    def end(self) -> None:
        """Cancels its calls that are still under way. It may be repeated."""
        self._is_ended = True
        self._connection.notify("turn/end", self._address)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.end()

    async def _request(self, method: str, params: shapes.Fields) -> Any:
        return await self._connection.request(method, params | self._address)


class QueuedTurn:
    """A turn that an extension asked for, with a message."""

    def __init__(self, connection: Connection, session: str, id: str) -> None:
        self._place = (connection, session, id)

    def begin(self) -> Opening[Turn]:
        """Takes the turn, which is given up unless this is called before `send_message` returns.

        Wait for it in another task, since the extension is held until `send_message` returns.
        """
        return begin(*self._place)


def begin(connection: Connection, session: str, id: str) -> Opening[Turn]:
    """Sends the request now, and not when it is awaited."""
    response = connection.request("turn/begin", {"session": session, "turn": id})
    return Opening(_begun(Turn(connection, session, id), response))


async def _begun(turn: Turn, response: Awaitable[object]) -> Turn:
    try:
        await response
    except BaseException:
        # It may have begun just as it was cancelled.
        turn.end()
        raise
    return turn


def _failed(text: str) -> shapes.ToolResult:
    return {"content": [{"type": "text", "text": text}], "isError": True}
