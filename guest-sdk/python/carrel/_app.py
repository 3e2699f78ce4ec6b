"""The component's exports. `carrel build` has componentize-py import this module."""

import sys
from pathlib import Path
from typing import Any

from wit_world import exports
from wit_world.imports import types

from ._context import Context
from ._json import dumps, loads
from ._registrations import COMMANDS, HANDLERS, HOOKS, TOOLS, Callback, settled
from ._runtime import calls, loading, machine, sharing, traces
from ._runtime.imports import Instance
from ._runtime.link import HostLink, Rehearsal, call_checked
from .errors import Unsupported
from .event import Answer

# The folder through which the build names the main file, and learns what came of it.
_EXCHANGE = Path("/2")
# The field of each hook's payload that says which callback is meant.
_HOOK_KEYS = {
    "prepare-arguments": "tool",
    "complete-command": "command",
    "shortcut": "key",
    "bash-operations": "id",
}


class Guest(exports.Guest):
    async def activate(self, ctx: types.Context) -> None:
        Instance.context = ctx
        # Every instance starts from the same saved memory.
        if random := sys.modules.get("random"):
            random.seed()
        machine.report_early_reads()
        for function, arguments in _rehearsal.calls:
            call_checked(function, arguments, ctx)
        for step in _extension._on_activate:
            await settled(step(_context(0)))

    async def handle_event(self, call: int, handler: int, name: str, payload: str) -> str | None:
        # One that was cancelled may already have had an event on its way.
        if handler not in HANDLERS:
            return None
        answer = await settled(HANDLERS[handler](loads(payload), _context(call)))
        if answer is None or name == "bus" or (isinstance(answer, Answer) and not answer):
            return None
        # Were it passed on, `return False` from a gate would let the tool run.
        if isinstance(answer, str | int | float):
            raise TypeError(f"a handler of {name} must return an answer or None, not {answer!r}")
        return dumps(answer, is_answer=True)

    async def run_tool(self, call: int, name: str, tool_call_id: str, arguments: str) -> str:
        return dumps(await _find(TOOLS, name)(loads(arguments), _context(call, tool_call_id)))

    async def run_command(self, call: int, name: str, arguments: str) -> None:
        await settled(_find(COMMANDS, name)(arguments, _context(call)))

    async def run_hook(self, call: int, hook: str, payload: str) -> str | None:
        fields = loads(payload)
        callback = _find(HOOKS, (hook, fields.get(_HOOK_KEYS.get(hook))))
        answer = await settled(callback(fields, _context(call)))
        return None if answer is None or hook == "shortcut" else dumps(answer)


def _context(call: int, tool_call_id: str | None = None) -> Context:
    return Context(HostLink(Instance.context, calls.enter(call)), tool_call_id)


def _find(table: dict[Any, Callback], key: object) -> Callback:
    if key not in table:
        raise Unsupported(f"nothing is registered for {key}")
    return table[key]


calls.install()
machine.install()
_rehearsal = Rehearsal()
try:
    _extension = loading.load((_EXCHANGE / "entry").read_text())
    for _step in _extension._steps:
        _step(Context(_rehearsal))
except BaseException as error:
    (_EXCHANGE / "error").write_text(traces.trace(error))
    raise
(_EXCHANGE / "manifest").write_text(_extension._manifest)
(_EXCHANGE / "immortal").write_bytes(sharing.prepare())
sharing.finish()
