"""An asyncio event loop whose clock is the host's timers."""

import asyncio
import heapq
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any, NoReturn

from wit_world.imports import timers, types

from carrel import errors

from . import imports, traces
from .imports import Instance

# Rounds of callbacks before the host gets a turn, so that `sleep(0)` in a loop starves nothing.
_ROUNDS = 64
_LONGEST_SLEEP_MS = 0xFFFF_FFFF


class Loop(asyncio.AbstractEventLoop):
    """Runs for as long as the instance lives. It has no sockets, threads or signals."""

    def __init__(self) -> None:
        self._ready: deque[asyncio.Handle] = deque()
        self._timers: list[tuple[float, int, asyncio.TimerHandle]] = []
        self._timers_made = 0
        self._cancelled = 0
        # One host timer serves them all: its ticket, and when it is due.
        self._alarm: tuple[int, float] | None = None
        self._ahead = 0.0
        self._exception_handler: Callable[[Any, dict[str, Any]], object] | None = None

    def run_until_waiting(self) -> None:
        """Runs callbacks until only the host can cause more."""
        while True:
            for _ in range(_ROUNDS):
                if not self._ready:
                    break
                for _ in range(len(self._ready)):
                    handle = self._ready.popleft()
                    if not handle.cancelled():
                        handle._run()
            if self._ready:
                self.call_later(0, lambda: None)
            self._set_alarm()
            if not self._ready or self._alarm:
                return

    def _set_alarm(self) -> None:
        if self._cancelled > len(self._timers) // 2:
            self._timers = sorted(timer for timer in self._timers if not timer[2].cancelled())
            self._cancelled = 0
        while self._timers and self._timers[0][2].cancelled():
            heapq.heappop(self._timers)
        due = self._timers[0][0] if self._timers else None
        if self._alarm:
            # One that rings too early only finds nothing to do.
            if due is not None and self._alarm[1] <= due:
                return
            imports.cancel(Instance.context, self._alarm[0])
            self._alarm = None
        if due is not None:
            now = self.time()
            milliseconds = int(min(max(due - now, 0) * 1000 + 0.999, _LONGEST_SLEEP_MS))
            self._alarm = alarm = (imports.new_ticket(), min(due, now + _LONGEST_SLEEP_MS / 1000))
            sleep = timers.sleep(Instance.context, types.Origin(0, alarm[0]), milliseconds)
            imports.start(sleep, lambda _, error: self._ring(alarm, error))

    def _ring(self, alarm: tuple[int, float], error: BaseException | None) -> None:
        if alarm is not self._alarm:
            return
        self._alarm = None
        if error:
            self._fail_timers(error)
            return
        # The host's timers are the authority, should WASI's clock lag behind them.
        self._ahead += max(alarm[1] - self.time(), 0)
        now = max(self.time(), alarm[1])
        while self._timers and self._timers[0][0] <= now:
            self._ready.append(heapq.heappop(self._timers)[2])
        # Something must be ready, for the next alarm to be set.
        self.call_soon(lambda: None)

    def _fail_timers(self, error: BaseException) -> None:
        """Makes each `sleep` raise, where it would otherwise hang."""
        failed, self._timers = self._timers, []
        for _, _, timer in failed:
            sleeper = next(iter(timer._args or ()), None)
            if isinstance(sleeper, asyncio.Future) and not sleeper.done():
                sleeper.set_exception(error)
            elif not timer.cancelled():
                traces.report("a timer could not be set", error)

    def time(self) -> float:
        return time.monotonic() + self._ahead

    def call_soon[*Ts](
        self, callback: Callable[[*Ts], object], *args: *Ts, context: Context | None = None
    ) -> asyncio.Handle:
        handle = asyncio.Handle(callback, args, self, context)
        self._ready.append(handle)
        return handle

    call_soon_threadsafe = call_soon

    def call_later[*Ts](
        self,
        delay: float,
        callback: Callable[[*Ts], object],
        *args: *Ts,
        context: Context | None = None,
    ) -> asyncio.TimerHandle:
        return self.call_at(self.time() + delay, callback, *args, context=context)

    def call_at[*Ts](
        self,
        when: float,
        callback: Callable[[*Ts], object],
        *args: *Ts,
        context: Context | None = None,
    ) -> asyncio.TimerHandle:
        timer = asyncio.TimerHandle(when, callback, args, self, context)
        self._timers_made += 1
        heapq.heappush(self._timers, (when, self._timers_made, timer))
        return timer

    def _timer_handle_cancelled(self, timer: asyncio.TimerHandle) -> None:
        self._cancelled += 1

    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task[T](self, coro: Coroutine[Any, Any, T], **options: Any) -> asyncio.Task[T]:
        options["eager_start"] = bool(options.get("eager_start"))
        return asyncio.Task(coro, loop=self, **options)

    def get_exception_handler(self) -> Callable[[Any, dict[str, Any]], object] | None:
        return self._exception_handler

    def set_exception_handler(
        self, handler: Callable[[Any, dict[str, Any]], object] | None
    ) -> None:
        self._exception_handler = handler

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        traces.report(context["message"], context.get("exception"))

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        try:
            (self._exception_handler or Loop.default_exception_handler)(self, context)
        except Exception as error:
            traces.report("the loop's exception handler failed", error)

    def is_running(self) -> bool:
        return True

    def is_closed(self) -> bool:
        return False

    def get_debug(self) -> bool:
        return False


def _refuse(method: str, advice: str) -> None:
    def refuse(*_: object, **__: object) -> NoReturn:
        message = f"asyncio's {method} does not work in an extension; {advice}"
        traces.report_unsupported(message)
        raise errors.Unsupported(message)

    setattr(Loop, method, refuse)


for _method, _advice in {
    "run_in_executor": "there are no threads, so call the function directly",
    "run_until_complete": "the loop is already running, so use `await`",
    "run_forever": "the loop is already running, so use `await`",
    "create_connection": "use ctx.http",
    "create_server": "an extension cannot listen",
    "getaddrinfo": "use ctx.http",
    "subprocess_exec": "use ctx.programs",
    "subprocess_shell": "use ctx.programs",
}.items():
    _refuse(_method, _advice)
