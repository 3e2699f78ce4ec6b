"""Starting the host's asynchronous functions, and reading its refusals."""

import asyncio
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from typing import Any

import componentize_py_runtime as runtime
from componentize_py_types import Err, Ok
from wit_world.imports import calls, types

from carrel import errors

type Started = Coroutine[Any, Any, Any]
type Finish = Callable[[Any, BaseException | None], None]


class Waits:
    """The imports that one component-model task is waiting for."""

    def __init__(self) -> None:
        self.handle: int | None = None
        # componentize-py's callback looks here, by this name.
        self.futures: dict[int, _Pending] = {}

    def join(self, waitable: int, pending: "_Pending") -> None:
        if self.handle is None:
            self.handle = runtime.waitable_set_new()
        runtime.waitable_join(waitable, self.handle)
        self.futures[waitable] = pending


class Instance:
    """What there is one of in each instance."""

    context: types.Context
    """Given to `activate`."""
    awake: Waits
    """The task that is running."""
    last_ticket = 0


def new_ticket() -> int:
    Instance.last_ticket = Instance.last_ticket % 0xFFFF_FFFF + 1
    return Instance.last_ticket


def cancel(context: types.Context, ticket: int) -> None:
    """Ends a wait. A stale context has none left to end."""
    with suppress(Err):
        calls.cancel(context, ticket)


def start(call: Started, finish: Finish) -> None:
    """Starts a generated binding's coroutine. `finish` gets its value or error, perhaps at once."""
    _resume(call, None, finish)


def _resume(call: Started, event: int | None, finish: Finish) -> None:
    try:
        waitable = call.send(event)
    except StopIteration as stop:
        finish(stop.value, None)
    except Err as refusal:
        finish(None, exception(refusal.value))
    else:
        Instance.awake.join(waitable, _Pending(call, finish))


class _Pending:
    def __init__(self, call: Started, finish: Finish) -> None:
        self.call = call
        self.finish = finish

    def set_result(self, event: int) -> None:
        asyncio.get_running_loop().call_soon(_resume, self.call, event, self.finish)


class Outcome:
    """What the generated bindings await, in place of componentize-py's `await_result`."""

    def __init__(self, started: Any) -> None:
        self.started = started

    def __await__(self) -> Generator[int, int, Any]:
        if isinstance(self.started, Ok):
            return self.started.value
        waitable, promise = self.started.value
        return runtime.promise_get_result((yield waitable), promise)


def exception(error: types.Error) -> BaseException:
    match error:
        case types.Error_Stale(stale):
            return errors.Stale(stale.held, stale.current, stale.ended_by)
        case types.Error_Denied(denied):
            return errors.Denied(denied.message, denied.capability, denied.grant)
        case types.Error_Limit(limit):
            return errors.Limit(limit.message, limit.name)
        case types.Error_Invalid(message):
            return errors.Invalid(message)
        case types.Error_Cancelled():
            return asyncio.CancelledError()
        case types.Error_Unsupported(message):
            return errors.Unsupported(message)
        case types.Error_Busy(message):
            return errors.Busy(message)
        case types.Error_Failed(failed):
            return errors.Failed(failed.message, failed.code)
