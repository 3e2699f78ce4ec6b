"""The callbacks that the host has been told of, by the names that it calls them by."""

import itertools
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._context import Context

type Callback = Callable[[Any, "Context"], Any]
type MaybeAwaitable[T] = T | Awaitable[T]

HANDLERS: dict[int, Callback] = {}
TOOLS: dict[str, Callback] = {}
COMMANDS: dict[str, Callback] = {}
HOOKS: dict[tuple[str, str | int], Callback] = {}

new_number = itertools.count(1).__next__


async def settled(outcome: Any) -> Any:
    """Lets a callback be either a `def` or an `async def`."""
    return await outcome if hasattr(outcome, "__await__") else outcome
