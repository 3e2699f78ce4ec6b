"""Notices a server that has stopped answering.

Nothing else would end a wait for it, since a handler may rightly take as long as the user does
over its dialog.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

TICK_SECONDS = 1.0
TICKS_BEFORE_PING = 2
# A server answers a ping at once, whatever its extensions do. Ticks are counted and not time, so
# that a laptop's sleep, or a spell in which this process was busy, is not held against it.
SILENT_TICKS = 10


@dataclass
class Watchdog:
    is_awaited: Callable[[], bool]
    has_stirred: Callable[[], bool]
    ping: Callable[[], None]
    on_stuck: Callable[[float], None]
    _timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        """Watches until nobody waits."""
        if self._timer is None:
            self._wait(0)

    def _wait(self, silent_ticks: int) -> None:
        self._timer = asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick, silent_ticks)

    def _tick(self, silent_ticks: int) -> None:
        if not self.is_awaited():
            self._timer = None
            return
        silent_ticks = 0 if self.has_stirred() else silent_ticks + 1
        self._wait(silent_ticks)
        if silent_ticks == TICKS_BEFORE_PING:
            self.ping()
        if silent_ticks == TICKS_BEFORE_PING + SILENT_TICKS:
            self.on_stuck(SILENT_TICKS * TICK_SECONDS)
