"""Declaring an extension."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Unpack, cast, overload

from ._context import Context
from ._context.registry import Completions, summary
from ._json import dumps, given
from ._lazy import LazyObject
from ._tool import Tool, ToolOptions
from .event import Event
from .records import BusMessage

type Handler[P, R] = Callable[[P, Context], R]


class Flag[T]:
    """A command-line flag."""

    def __init__(self, name: str) -> None:
        self.name = name

    def get(self, ctx: Context) -> T:
        """Its value in this session, or its default."""
        return cast("T", ctx.flag(self.name))


class Extension:
    """Make one at the top of the main file, and register with its decorators.

    `capabilities` gives each grant that it asks for, such as `fs.read=.`, with the reason that the
    user is shown. It gets only those that the user also grants.

    Any callback may be a `def` or an `async def`.
    """

    def __init__(
        self,
        name: str,
        *,
        version: str = "0.0.0",
        description: str | None = None,
        capabilities: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(capabilities, Mapping | None):
            raise TypeError('capabilities must give a reason for each grant: {"ui": "to ask you"}')
        asked = [{"grant": grant, "reason": why} for grant, why in (capabilities or {}).items()]
        fields = given(name=name, version=version, description=description, capabilities=asked)
        self._manifest = dumps({"format": 1} | fields)
        self._steps: list[Callable[[Context], object]] = []
        self._on_activate: list[Callable[[Context], object]] = []

    def on_activate[F: Callable[[Context], object]](self, function: F) -> F:
        """Runs in each instance, after the other decorators and before the session starts."""
        _require(function, "ctx")
        self._on_activate.append(function)
        return function

    def on[E: Event, R](
        self, event: type[E] | str, *, timing: bool = False
    ) -> Callable[[Handler[E, R]], Handler[E, R]]:
        """Handles an event. With `timing` it has no content and needs no capability."""
        if not isinstance(event, str) and not hasattr(event, "event_name"):
            raise TypeError("say which event to handle, as in `@extension.on(ToolCall)`")
        return self._adding(lambda ctx, f: ctx.on(event, f, timing=timing), "event", "ctx")

    def on_lazily[R](
        self, event: type[Event] | str
    ) -> Callable[[Handler[LazyObject, R]], Handler[LazyObject, R]]:
        """As `on`, with a payload that is read part by part. It suits the whole conversation."""
        return self._adding(lambda ctx, f: ctx.on_lazily(event, f), "event", "ctx")

    def listen[R](self, channel: str) -> Callable[[Handler[BusMessage, R]], Handler[BusMessage, R]]:
        """Listens on the session's bus. Needs `bus` for the channel."""
        return self._adding(lambda ctx, f: ctx.listen(channel, f), "message", "ctx")

    @overload
    def tool[F: Callable[..., object]](self, function: F, /) -> F: ...
    @overload
    def tool[F: Callable[..., object]](
        self, /, **options: Unpack[ToolOptions]
    ) -> Callable[[F], F]: ...
    def tool(self, function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
        """Offers a function to the model. Needs `tools.register`.

        The schema comes from the type hints, and the arguments are checked against them. A
        parameter of type `Context` gets the context. The function may return text, a `ToolOutput`,
        or anything that JSON can hold.
        """

        def add(function: Any) -> Any:
            tool = Tool(function, options)
            self._steps.append(lambda ctx: ctx._add_tool(tool))
            return function

        if isinstance(function, str):
            raise TypeError(f'to name a tool, write `@extension.tool(name="{function}")`')
        return add(function) if function else add

    @overload
    def command[F: Handler[str, object]](self, name: F, /) -> F: ...
    @overload
    def command[F: Handler[str, object]](
        self,
        name: str | None = None,
        /,
        *,
        description: str | None = None,
        complete: Handler[str, Completions] | None = None,
    ) -> Callable[[F], F]: ...
    def command(
        self,
        name: Any = None,
        /,
        *,
        description: str | None = None,
        complete: Handler[str, Completions] | None = None,
    ) -> Any:
        """Adds `/name`, by default the function's. It gets the text that followed. Needs `ui`."""
        if callable(name):
            return self.command()(name)

        def add(function: Any) -> Any:
            _require(function, "arguments", "ctx")
            chosen, text = name or function.__name__, description or summary(function)
            self._steps.append(
                lambda ctx: ctx.register_command(
                    chosen, function, description=text, complete=complete
                )
            )
            return function

        return add

    def shortcut[F: Callable[[Context], object]](self, key: str) -> Callable[[F], F]:
        """Runs when a key such as `ctrl+alt+p` is pressed. Needs `ui`."""
        return self._adding(lambda ctx, f: ctx.register_shortcut(key, f), "ctx")

    @overload
    def flag(self, name: str, description: str, default: bool) -> Flag[bool]: ...
    @overload
    def flag(self, name: str, description: str, default: str) -> Flag[str]: ...
    @overload
    def flag(self, name: str, description: str, default: None = None) -> Flag[str | None]: ...
    def flag(self, name: str, description: str, default: bool | str | None = None) -> Flag[Any]:
        """Declares `--name`: a switch if the default is a `bool`, and otherwise text."""
        self._steps.append(lambda ctx: ctx.register_flag(name, description, default))
        return Flag(name)

    def _adding(
        self, register: Callable[[Context, Any], object], *parameters: str
    ) -> Callable[[Any], Any]:
        def add(function: Any) -> Any:
            _require(function, *parameters)
            self._steps.append(lambda ctx: register(ctx, function))
            return function

        return add


def _require(function: Callable[..., object], *parameters: str) -> None:
    """Fails the build for what would otherwise fail at each call."""
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        name = getattr(function, "__name__", "the function")
        raise TypeError(f"{name} must take ({', '.join(parameters)})") from None
