"""Telling the host which of the author's loops is running, since it cannot ask after a time-out.

Python calls back at each turn of those loops. One that has run for a while is reported, and then
left to run at full speed until the next call begins.
"""

import gc
import sys
import time
from contextlib import suppress
from types import CodeType, FunctionType

from componentize_py_types import Err
from wit_world.imports import log

from . import traces
from .imports import Instance

_TOOL = sys.monitoring.PROFILER_ID
_TURNS_BETWEEN_LOOKS = 32
# The host forgets a position from a computation's first moments.
_BUSY_SECONDS = 0.02

_turns = 0
_busy_since: float | None = None
_has_reported = False


def watch() -> None:
    """Watches the functions that the author's files have defined."""
    if sys.monitoring.get_tool(_TOOL) is None:
        sys.monitoring.use_tool_id(_TOOL, "carrel")
        sys.monitoring.register_callback(_TOOL, sys.monitoring.events.JUMP, _on_turn)
    pending = [each.__code__ for each in gc.get_objects() if type(each) is FunctionType]
    while pending:
        code = pending.pop()
        if code.co_filename.startswith(traces.PROJECT):
            sys.monitoring.set_local_events(_TOOL, code, sys.monitoring.events.JUMP)
            pending += (inner for inner in code.co_consts if isinstance(inner, CodeType))


def begin_again() -> None:
    """The instance has waited, so what follows is another computation."""
    global _busy_since, _has_reported
    _busy_since = None
    if _has_reported:
        _has_reported = False
        sys.monitoring.restart_events()


def _on_turn(_code: CodeType, _start: int, _end: int) -> object:
    global _turns, _busy_since, _has_reported
    _turns += 1
    if _turns % _TURNS_BETWEEN_LOOKS or not hasattr(Instance, "context"):
        return None
    now = time.monotonic()
    _busy_since = _busy_since or now
    if now - _busy_since < _BUSY_SECONDS:
        return None
    _has_reported = True
    with suppress(Err):
        log.report_position(Instance.context, traces.position(sys._getframe(1)))
    return sys.monitoring.DISABLE
