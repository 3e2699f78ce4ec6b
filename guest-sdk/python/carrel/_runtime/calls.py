"""One call from the host, from its start until its component-model task ends."""

import asyncio
from collections.abc import Coroutine
from contextvars import Context, ContextVar
from typing import Any

import componentize_py_async_support as support
import componentize_py_runtime as runtime
from componentize_py_types import Err, Ok
from wit_world.exports.guest import Failure
from wit_world.imports import calls, types

from carrel import errors

from . import imports, loops, traces
from .imports import Instance
from .loop import Loop

# What a component-model task tells the host when it stops running.
_EXIT, _WAIT = 0, 2
# How long an aborted call has for an answer of its own: half of the default `grace-time`.
_OWN_ANSWER_SECONDS = 1

_ABORTED = Err(Failure("aborted", None))

_loop = Loop()  # type: ignore[abstract]  # It leaves out sockets, threads and signals.
_current: ContextVar["Call"] = ContextVar("call")


class Call(imports.Waits):
    """Outlives its answer for as long as imports that it started are under way."""

    def __init__(self, export: int, borrows: int, handler: Coroutine[Any, Any, Any]) -> None:
        super().__init__()
        self.id = 0
        """The host's number for it, or 0 once it has been answered."""
        self.aborted = False
        self._export, self._borrows = export, borrows
        self._answer: Ok[Any] | Err[Failure] | None = None
        self._answered = False
        self._parked = 0
        self._cannot_park: BaseException | None = None
        self._task: asyncio.Task[None] | None = None
        self._deadline: asyncio.TimerHandle | None = None
        Instance.awake = self
        run = self._run(handler)
        self._task = asyncio.Task(run, loop=_loop, context=Context(), eager_start=True)

    async def _run(self, handler: Coroutine[Any, Any, Any]) -> None:
        _current.set(self)
        try:
            self._settle(Ok(await handler))
        except asyncio.CancelledError as error:
            self._settle(_ABORTED if self.aborted else _failure(error))
        # Even `SystemExit` ends only this call.
        except BaseException as error:
            if self._answer:
                traces.report("after its call was aborted", error)
            self._settle(_failure(error))

    def _settle(self, answer: Ok[Any] | Err[Failure]) -> None:
        self._answer = self._answer or answer
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None
        if self._parked:
            imports.cancel(Instance.context, self._parked)

    def abort(self) -> None:
        """Cancels the handler, once, however many ways the news arrives."""
        was_aborted, self.aborted = self.aborted, True
        if was_aborted or self._answer:
            return
        # One that goes on waiting does so in the background, or the host would end the instance.
        self._deadline = _loop.call_later(_OWN_ANSWER_SECONDS, self._settle, _ABORTED)
        # A handler that is running has heard from an import that refused to start.
        if self._task and self._task is not asyncio.current_task():
            self._task.cancel()

    def step(self) -> int:
        """Runs the event loop on this call's task, and says what the task does next."""
        Instance.awake = self
        _loop.run_until_waiting()
        while not (self._answer or self._parked or self._cannot_park):
            self._park()
            _loop.run_until_waiting()
        loops.begin_again()
        if self._cannot_park and not (self._answer or self.futures):
            self._answer = _failure(self._cannot_park)
        if self._answer and not self._answered:
            self.id, self._answered, self._task = 0, True, None
            runtime.call_task_return(self._export, self._borrows, self._answer)
            self._answer = Ok(None)
        if self.handle is None:
            return _EXIT
        if not self.futures:
            runtime.waitable_set_drop(self.handle)
            return _EXIT
        runtime.context_set(self)
        return _WAIT | self.handle << 4

    def _park(self) -> None:
        self._parked = imports.new_ticket()
        origin = types.Origin(0 if self.aborted else self.id, self._parked)
        imports.start(calls.park(Instance.context, origin), self._woken)

    def _woken(self, wake: calls.Wake | None, error: BaseException | None) -> None:
        self._parked = 0
        if wake is calls.Wake.ABORTED:
            self.abort()
        # A command that has outlived its epoch cannot be woken, and asks again.
        elif isinstance(error, errors.HostError) and not isinstance(error, errors.Stale):
            self._cannot_park = error


def _failure(error: BaseException) -> Err[Failure]:
    return Err(Failure(traces.message(error), traces.trace(error)))


def enter(call_id: int) -> Call:
    """Gives the call whose handler is starting."""
    call = _current.get()
    call.id = call_id
    return call


def current() -> Call | None:
    """The call that the running code was started by, if any."""
    return _current.get(None)


def install() -> None:
    """Takes over from componentize-py's loop, in which one call cannot wake another."""
    replacements = {
        "first_poll": lambda export, borrows, handler: Call(export, borrows, handler).step(),
        "_poll": Call.step,
        "await_result": imports.Outcome,
    }
    vars(support).update(replacements)
    asyncio.set_event_loop(_loop)
    asyncio._set_running_loop(_loop)
