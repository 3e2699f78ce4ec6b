"""Registering while the extension runs. `Extension`'s decorators do the same at its start."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, Self, Unpack

from carrel._base import Base, Link
from carrel._json import Json, dumps, given
from carrel._lazy import LazyObject, lazy_payload
from carrel._registrations import (
    COMMANDS,
    HANDLERS,
    HOOKS,
    TOOLS,
    Callback,
    MaybeAwaitable,
    new_number,
    settled,
)
from carrel._tool import Tool, ToolOptions, as_output
from carrel.event import Event
from carrel.records import BusMessage

type Completions = MaybeAwaitable[Iterable[str | tuple[str, str]]]
"""Values, or pairs of a value and its label."""


class Subscription:
    """A handler or listener in place. It ends with the instance."""

    def __init__(self, link: Link, number: int, callback: Callback) -> None:
        self._link = link
        self._number = number
        HANDLERS[number] = callback

    def cancel(self) -> None:
        if self._number in HANDLERS:
            self._link.call("registry.unsubscribe", self._number)
            del HANDLERS[self._number]


class Registry(Base):
    def on[E: Event](
        self, event: type[E] | str, handler: Callable[[E, Self], object], *, timing: bool = False
    ) -> Subscription:
        """With `timing` the event has no content and the handler no say, and nothing is needed."""
        name, view = (event, Event) if isinstance(event, str) else (event.event_name, event)
        interest = self._link.make(f"registry.Interest.{'TIMING' if timing else 'CONTENT'}")
        number = new_number()
        self._link.call("registry.subscribe", name, number, interest)
        return Subscription(self._link, number, _viewing(view, handler))

    def on_lazily(
        self, event: type[Event] | str, handler: Callable[[LazyObject, Self], object]
    ) -> Subscription:
        """As `on`, with a payload that is read part by part. It suits the whole conversation."""
        name = event if isinstance(event, str) else event.event_name
        number = new_number()
        self._link.call("registry.subscribe_lazily", name, number, 0)

        # A decorator subscribes at build time, so only the call's own context can reach the host.
        def callback(payload: Json, ctx: Any) -> object:
            return handler(lazy_payload(ctx._link, payload), ctx)

        return Subscription(self._link, number, callback)

    def listen(self, channel: str, listener: Callable[[BusMessage, Self], object]) -> Subscription:
        """Needs `bus` for the channel."""
        number = new_number()
        self._link.call("bus.listen", channel, number)
        return Subscription(self._link, number, _viewing(BusMessage, listener))

    def emit(self, channel: str, data: object = None) -> None:
        """Queues a message for every listener, this extension's included."""
        self._link.call("bus.emit", channel, dumps(data))

    def register_tool(
        self, function: Callable[..., object], **options: Unpack[ToolOptions]
    ) -> None:
        """See `Extension.tool`."""
        self._add_tool(Tool(function, options))

    def _add_tool(self, tool: Tool) -> None:
        fields = (tool.name, tool.label, tool.description, tool.parameters, tool.options)
        self._link.call("registry.register_tool", self._link.make("registry.Tool", *fields))
        TOOLS[tool.name] = tool
        if prepare := tool.prepare:
            HOOKS["prepare-arguments", tool.name] = lambda given, _: prepare(given["arguments"])

    def register_command(
        self,
        name: str,
        handler: Callable[[str, Self], object],
        *,
        description: str | None = None,
        complete: Callable[[str, Self], Completions] | None = None,
    ) -> None:
        """See `Extension.command`."""
        options = dumps(given(completes_arguments=True if complete else None))
        command = self._link.make(
            "registry.Command", name, description or summary(handler), options
        )
        self._link.call("registry.register_command", command)
        COMMANDS[name] = _viewing(str, handler)

        async def hook(payload: Json, ctx: Any) -> Json:
            items = await settled(complete(payload["prefix"], ctx)) if complete else ()
            pairs = ((item, item) if isinstance(item, str) else item for item in items)
            return [{"value": value, "label": label} for value, label in pairs]

        HOOKS["complete-command", name] = hook

    def register_shortcut(
        self, key: str, handler: Callable[[Self], object], *, description: str | None = None
    ) -> None:
        """See `Extension.shortcut`."""
        self._link.call("registry.register_shortcut", key, description or summary(handler))
        HOOKS["shortcut", key] = _viewing(str, lambda _, ctx: handler(ctx))

    def register_flag(self, name: str, description: str, default: bool | str | None) -> None:
        """See `Extension.flag`."""
        kind, make = "Boolean" if isinstance(default, bool) else "Text", self._link.make
        if not isinstance(default, bool | str | None):
            raise TypeError(f"the default of the flag `{name}` must be a bool, a str or None")
        value = None if default is None else make(f"registry.FlagValue_{kind}", default)
        fields = (name, description, make(f"registry.FlagKind.{kind.upper()}"), value)
        self._link.call("registry.register_flag", make("registry.Flag", *fields))

    def flag(self, name: str) -> bool | str | None:
        """The value of a flag that this extension declared."""
        flag = self._link.call("registry.get_flag", name)
        value: bool | str | None = flag and flag.value
        return value

    def report_progress(self, partial: object) -> None:
        """Shows a running tool's result so far. It takes whatever a tool may return."""
        self._progress(as_output(partial))

    def is_aborted(self) -> bool:
        """For a long computation, which cancellation cannot reach until it awaits something."""
        call = self._link.call_id
        return bool(call and self._link.call("calls.is_aborted", call))


def summary(function: object) -> str:
    """The first line of a docstring."""
    return (inspect.getdoc(function) or "").partition("\n")[0]


def _viewing(view: Callable[[Json], Any], handler: Callable[[Any, Any], object]) -> Callback:
    return lambda payload, ctx: handler(view(payload), ctx)
