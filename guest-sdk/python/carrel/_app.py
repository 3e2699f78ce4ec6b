"""The component's exports. `carrel build` has componentize-py import this module."""

import os
import sys
from pathlib import Path
from typing import Any

from wit_world import exports
from wit_world.imports import log, types

from . import _library
from ._context import Context
from ._extension import Extension
from ._json import dumps, loads
from ._registrations import COMMANDS, HANDLERS, HOOKS, TOOLS, Callback, settled
from ._runtime import calls, loading, loops, machine, native, sharing, traces
from ._runtime.imports import Instance
from ._runtime.link import HostLink, Rehearsal, call_checked
from .errors import Unsupported
from .event import Answer

# The folder through which the build names the main file, and learns what came of it.
_EXCHANGE = Path("/2")
# `carrel run --watch` adds this when it replaces the author's files in a component.
_CHANGED = "/2/changed"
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
        machine.enter_folder()
        if os.access(_CHANGED, os.F_OK):
            extension = _load_again(_context(0))
        else:
            extension = _extension
            machine.report_early_reads()
            for function, arguments in _rehearsal.calls:
                call_checked(function, arguments, ctx)
        for step in extension._on_activate:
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


def _load(ctx: Context) -> Extension:
    extension = loading.load(_entry)
    for step in extension._steps:
        step(ctx)
    return extension


def _load_again(ctx: Context) -> Extension:
    loading.forget_project()
    for table in (HANDLERS, TOOLS, COMMANDS, HOOKS):
        table.clear()
    extension = _load(ctx)
    loops.watch()
    if extension._manifest != _extension._manifest:
        message = "a change to `Extension(...)` takes effect when `carrel run` is started again"
        log.report_ignored(Instance.context, message)
    return extension


calls.install()
machine.install()
_library.install()
_rehearsal = Rehearsal()
_entry = (_EXCHANGE / "entry").read_text()
try:
    native.refuse((_EXCHANGE / "native").read_text())
    with machine.noting_early_reads():
        _extension = _load(Context(_rehearsal))
    loading.import_ahead()
except BaseException as error:
    (_EXCHANGE / "error").write_text(traces.trace(error))
    raise
loops.watch()
loading.copy_library(_EXCHANGE / "library")
(_EXCHANGE / "manifest").write_text(_extension._manifest)
(_EXCHANGE / "immortal").write_bytes(sharing.prepare())
sharing.finish()
