"""The handle through which an extension reaches its session."""

from carrel._base import Link

from .agent import Agent
from .machine import Machine
from .registry import Registry
from .session import Session
from .ui import Ui


class Context(Registry, Session, Agent, Ui, Machine):
    """The right to act on one session. It may be kept for as long as the instance lives.

    Each handler, tool and command is given one that is tied to its own call. When that call is
    aborted or times out, the handler is cancelled, as an asyncio task is. Once the call has
    returned, the context works in the background. Cancelling an `await` ends what it waited for:
    the dialog is withdrawn, the program killed.

    Times are in seconds. A refusal is raised as a `HostError`.
    """

    @property
    def raw(self) -> Link:
        """Every import of the WIT, for what no method wraps: `ctx.raw.call("machine.get_load")`."""
        return self._link
