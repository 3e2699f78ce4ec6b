"""What every group of a context's methods stands on."""

import math
from typing import Any, Protocol

from ._json import Json, dumps, loads


class Link(Protocol):
    """A context's way to the host. Functions are named as in the bindings: `ui.set_title`."""

    @property
    def call_id(self) -> int: ...
    def call(self, function: str, *arguments: Any) -> Any: ...
    async def wait(self, function: str, *arguments: Any) -> Any: ...
    def make(self, kind: str, *fields: Any) -> Any:
        """A record, a variant's case, or an enum's member."""

    def succeeded_by(self, context: Any) -> "Link":
        """The same call, acting on the epoch that replaced this one."""


class Base:
    def __init__(self, link: Link, tool_call_id: str | None = None) -> None:
        self._link = link
        self.tool_call_id = tool_call_id
        """The model's id for the tool call that this context was given to."""

    def _json(self, function: str, *arguments: Any) -> Json:
        text = self._link.call(function, *arguments)
        return None if text is None else loads(text)

    def _progress(self, partial: object) -> None:
        self._link.call("calls.report_progress", self._link.call_id, dumps(partial))


def milliseconds(seconds: float | None) -> int | None:
    """Rounds up, so that a short timeout does not become none at all."""
    return None if seconds is None else math.ceil(min(max(seconds * 1000, 0), 0xFFFF_FFFF))
