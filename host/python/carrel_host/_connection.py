"""JSON-RPC with one server process, in both directions."""

import asyncio
import itertools
import logging
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeAlias

from . import _json
from ._child import Child, Command
from ._error import CarrelError
from ._watchdog import Watchdog
from .shapes import Fields, ServerInfo

PROTOCOL = 1
CANCEL = "$/cancelRequest"
FAILED = -32000
# No other request has this number, so the response is ignored.
PING = {"id": 0, "method": "host/statistics"}

log = logging.getLogger("carrel_host")

Listener: TypeAlias = Callable[[str, Fields], Awaitable[object]]
"""Takes the server's calls for one session."""


class Connection:
    info: ServerInfo

    def __init__(self, command: Command) -> None:
        self.listeners: dict[str, Listener] = {}
        self.error: CarrelError | None = None
        """Set when the server has gone."""
        self._child = Child(command, self._receive)
        self._child.exited.add_done_callback(lambda exited: self._fail(exited.result()))
        self._ids = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        # The event loop does not keep a task alive.
        self._tasks: set[asyncio.Task[None]] = set()
        self._longest_message = sys.maxsize
        self._watchdog = Watchdog(
            is_awaited=lambda: bool(self._pending),
            has_stirred=self._child.has_stirred,
            ping=lambda: self._send(PING),
            on_stuck=self._give_up,
        )

    async def start(self, params: Fields) -> None:
        await self._child.start()
        try:
            self.info = await self.request("initialize", {"protocol": PROTOCOL, **params})
        except BaseException:
            await self.close()
            raise
        self._longest_message = self.info["maxMessageSize"]

    @property
    def pid(self) -> int:
        return self._child.pid

    def request(self, method: str, params: Fields) -> asyncio.Future[Any]:
        """Sends it now. Cancelling the future withdraws it, without waiting for the server."""
        if self.error:
            raise self.error.copy()
        id = next(self._ids)
        self._send({"id": id, "method": method, "params": params})
        response = self._pending[id] = asyncio.get_running_loop().create_future()
        response.add_done_callback(partial(self._withdraw, id))
        self._watchdog.start()
        return response

    def notify(self, method: str, params: Fields) -> None:
        self._send({"method": method, "params": params})

    async def close(self) -> None:
        self._child.close()
        await asyncio.shield(self._child.exited)

    def _withdraw(self, id: int, _: object) -> None:
        if self._pending.pop(id, None):
            self.notify(CANCEL, {"id": id})

    def _send(self, message: Fields) -> None:
        line = _json.encode({"jsonrpc": "2.0", **message})
        # The server could not say which message it had refused.
        if len(line) > self._longest_message:
            limit = f"a message to Carrel may have at most {self._longest_message} bytes"
            raise CarrelError("invalid", limit)
        if not self.error:
            self._child.write(line)

    def _receive(self, line: bytes) -> None:
        if self.error:
            return
        try:
            self._dispatch(_json.decode(line))
        except (ValueError, LookupError, TypeError, AttributeError):
            printed = line[:200].decode(errors="replace")
            cause = f"the program printed {printed!r}, so it is not `carrel serve`"
            self._fail(CarrelError("exited", cause))
            self._child.close()

    def _dispatch(self, message: Fields) -> None:
        id = message.get("id")
        method = message.get("method")
        if method == CANCEL:
            if task := self._answering.pop(message["params"]["id"], None):
                task.cancel()
        elif method is not None:
            # Tasks start in order, and ahead of whoever waits for a later response.
            task = asyncio.create_task(self._hear(id, method, message.get("params", {})))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            if id is not None:
                self._answering[id] = task
        elif id is None:
            log.warning("Carrel refused a message: %s", message["error"]["message"])
        elif (response := self._pending.get(id)) and not response.done():
            if error := message.get("error"):
                kind, failure = error["data"]["kind"], error["data"].get("failure")
                response.set_exception(CarrelError(kind, error["message"], failure))
            else:
                response.set_result(message["result"])
            del self._pending[id]

    async def _hear(self, id: int | None, method: str, params: Fields) -> None:
        listener = self.listeners.get(params.get("session", ""))
        if listener is None:
            self._refuse(id, "agent", "the session has been disposed")
            return
        try:
            answer = await listener(method.removeprefix("agent/"), params)
            self._respond(id, {"result": answer})
        except asyncio.CancelledError:
            # If it was not the server that cancelled, the server still waits.
            self._refuse(id, "agent", "the agent's work was cancelled")
            raise
        except Exception as error:
            if id is None:
                log.exception("an agent failed to take `%s`", method)
            is_lacking = isinstance(error, CarrelError) and error.kind == "unsupported"
            self._refuse(id, "unsupported" if is_lacking else "agent", str(error) or repr(error))

    def _respond(self, id: int | None, response: Fields) -> None:
        if id in self._answering:
            self._send({"id": id, **response})
            del self._answering[id]

    def _refuse(self, id: int | None, kind: str, message: str) -> None:
        # However it is escaped, this much fits in a message.
        message = message[: self._longest_message // 8]
        self._respond(id, {"error": {"code": FAILED, "message": message, "data": {"kind": kind}}})

    def _give_up(self, seconds: float) -> None:
        cause = f"`carrel serve` did not answer for {seconds:g} seconds, and was killed"
        self._fail(CarrelError("exited", cause))
        self._child.kill()

    def _fail(self, error: CarrelError) -> None:
        self.error = self.error or error
        for response in self._pending.values():
            if not response.done():
                response.set_exception(self.error.copy())
        self._pending.clear()
        for task in self._answering.values():
            task.cancel()
        self._answering.clear()
