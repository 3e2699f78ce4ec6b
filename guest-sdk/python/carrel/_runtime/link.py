"""A context's way to the host."""

import asyncio
import importlib
import pkgutil
from typing import Any

import wit_world.imports
from componentize_py_types import Err
from wit_world.imports import types

from . import checks, imports
from .calls import Call

_bindings: dict[str, Any] = {}

for _module in pkgutil.iter_modules(wit_world.imports.__path__):
    _interface = importlib.import_module(f"wit_world.imports.{_module.name}")
    checks.prepare(_interface)
    for _name, _value in vars(_interface).items():
        _bindings[f"{_module.name}.{_name}"] = _value


def call_checked(function: str, arguments: tuple[Any, ...], context: types.Context) -> Any:
    try:
        return _bindings[function](context, *arguments)
    except Err as refusal:
        error = imports.exception(refusal.value)
    raise error


class HostLink:
    def __init__(self, context: types.Context, call: Call) -> None:
        self._context = context
        self._call = call

    @property
    def call_id(self) -> int:
        return self._call.id

    def call(self, function: str, *arguments: Any) -> Any:
        checks.check(_bindings[function], arguments)
        return call_checked(function, arguments, self._context)

    async def wait(self, function: str, *arguments: Any) -> Any:
        checks.check(_bindings[function], arguments)
        origin = types.Origin(self.call_id, imports.new_ticket())
        future = asyncio.get_running_loop().create_future()

        def finish(value: Any, error: BaseException | None) -> None:
            if isinstance(error, asyncio.CancelledError) and origin.call and not future.done():
                # Were the call to hear of its abort later, that would cancel its clean-up too.
                self._call.abort()
            if future.done():
                return
            if isinstance(error, asyncio.CancelledError):
                future.cancel()
            elif error:
                future.set_exception(error)
            else:
                future.set_result(value)

        imports.start(_bindings[function](self._context, origin, *arguments), finish)
        try:
            return await future
        except asyncio.CancelledError:
            imports.cancel(self._context, origin.ticket)
            raise

    def make(self, kind: str, *fields: Any) -> Any:
        if kind in _bindings:
            return _bindings[kind](*fields)
        name, _, member = kind.rpartition(".")
        members = _bindings[name].__members__
        if member not in members:
            raise ValueError(f"`{member.lower()}` is not one of {', '.join(members).lower()}")
        return members[member]

    def succeeded_by(self, context: types.Context) -> "HostLink":
        return HostLink(context, self._call)


class Rehearsal(HostLink):
    """Notes what a decorator would register, at build time, so that instances do less."""

    def __init__(self) -> None:
        self.calls: list[tuple[str, tuple[Any, ...]]] = []

    def call(self, function: str, *arguments: Any) -> None:
        checks.check(_bindings[function], arguments)
        self.calls.append((function, arguments))
