"""Write extensions for Carrel in Python. Start from `Extension`.

The package imports in any Python from 3.12, so that plain unit tests can import an extension.
"""

from ._context import Context
from ._context.machine import Platform
from ._context.registry import Subscription
from ._context.session import Replacement, SessionInfo
from ._extension import Extension, Flag
from ._json import Json
from ._lazy import LazyList, LazyObject
from .errors import Busy, Denied, Failed, HostError, Invalid, Limit, Stale, Unsupported
from .records import (
    BusMessage,
    CommandInfo,
    ContextUsage,
    CustomMessage,
    Entry,
    Message,
    Model,
    Part,
    ToolInfo,
    ToolOutput,
)

__all__ = [
    "BusMessage",
    "Busy",
    "CommandInfo",
    "Context",
    "ContextUsage",
    "CustomMessage",
    "Denied",
    "Entry",
    "Extension",
    "Failed",
    "Flag",
    "HostError",
    "Invalid",
    "Json",
    "LazyList",
    "LazyObject",
    "Limit",
    "Message",
    "Model",
    "Part",
    "Platform",
    "Replacement",
    "SessionInfo",
    "Stale",
    "Subscription",
    "ToolInfo",
    "ToolOutput",
    "Unsupported",
]
