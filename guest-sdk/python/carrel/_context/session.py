"""The session: its state, its history, and replacing it."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from carrel._base import Base
from carrel._json import Json, dumps, given, loads
from carrel._lazy import LazyObject, lazy_entries
from carrel.records import ContextUsage, Entry


@dataclass(frozen=True, kw_only=True)
class SessionInfo:
    id: str
    cwd: str
    file: str | None
    """Where the agent stores the session, if it does."""
    mode: str
    """`tui`, `rpc`, `json` or `print`."""
    has_ui: bool
    """Whether someone can answer dialogs."""
    project_trusted: bool
    epoch: int


@dataclass(frozen=True)
class Replacement[C]:
    """What came of asking for a reload, new, fork or switch."""

    outcome: Literal["done", "vetoed", "queued"]
    """Only a command waits for `done`, after which the context that asked is stale."""
    context: C | None = None
    """After new, fork and switch: one for the new session, until the command returns."""


class Session(Base):
    def session(self) -> SessionInfo:
        return SessionInfo(**vars(self._link.call("session.get_info")))

    def is_idle(self) -> bool:
        return bool(self._link.call("session.is_idle"))

    async def wait_for_idle(self) -> None:
        """A tool would wait for itself, and gets `Invalid`."""
        await self._link.wait("session.wait_for_idle")

    def has_pending_messages(self) -> bool:
        return bool(self._link.call("session.has_pending_messages"))

    def context_usage(self) -> ContextUsage | None:
        usage = self._json("session.get_context_usage")
        return None if usage is None else ContextUsage(usage)

    def session_name(self) -> str | None:
        """Needs `session.read`."""
        name: str | None = self._link.call("session.get_session_name")
        return name

    def set_session_name(self, name: str) -> None:
        """An empty name clears it. Needs `session.write`."""
        self._link.call("session.set_session_name", name)

    # Reading the history needs `session.read`, and writing it `session.write`.

    def branch(self) -> list[Entry]:
        """The entries from the root to the current leaf."""
        selection = self._link.make("history.Selection.BRANCH")
        return list(map(Entry, self._json("history.get_entries", selection)))

    def entries(self) -> list[Entry]:
        """Every entry, in the order written."""
        selection = self._link.make("history.Selection.ALL")
        return list(map(Entry, self._json("history.get_entries", selection)))

    def lazy_branch(self) -> list[LazyObject]:
        """As `branch`, for a history of any length. An entry is read as it is touched."""
        return lazy_entries(self._link, "BRANCH")

    def lazy_entries(self) -> list[LazyObject]:
        """As `entries`, for a history of any length."""
        return lazy_entries(self._link, "ALL")

    def entry(self, id: str) -> Entry | None:
        entry = self._json("history.get_entry", id)
        return None if entry is None else Entry(entry)

    def leaf_id(self) -> str | None:
        leaf: str | None = self._link.call("history.get_leaf_id")
        return leaf

    def header(self) -> Json:
        """The first line of the session file."""
        return self._json("history.get_header")

    def system_prompt(self) -> str:
        """The agent's. In `BeforeAgentStart`, the event has it with the edits so far."""
        return str(self._link.call("history.get_system_prompt"))

    def system_prompt_options(self) -> Json:
        return self._json("history.get_system_prompt_options")

    def append_entry(self, custom_type: str, data: object = None) -> None:
        """Stores a `custom` entry, which the model does not see."""
        self._link.call("history.append_entry", custom_type, None if data is None else dumps(data))

    def append_usage(self, record: object) -> None:
        """Records what a model call cost: `{kind, provider, model, usage, note}`."""
        self._link.call("history.append_usage", dumps(record))

    def set_label(self, entry_id: str, label: str | None) -> None:
        self._link.call("history.set_label", entry_id, label)

    # The rest needs `session.control`.

    async def reload(self) -> Replacement[Self]:
        return self._replacement(await self._link.wait("control.reload"))

    async def new_session(self, parent: str | None = None) -> Replacement[Self]:
        return self._replacement(await self._link.wait("control.new_session", parent))

    async def fork(self, entry_id: str | None = None, *, before: bool = False) -> Replacement[Self]:
        """Goes on in a copy that ends at an entry, or just before it; by default at the leaf."""
        position = self._link.make(f"control.Position.{'BEFORE' if before else 'AT'}")
        return self._replacement(await self._link.wait("control.fork", entry_id, position))

    async def switch_session(self, target: str) -> Replacement[Self]:
        return self._replacement(await self._link.wait("control.switch_session", target))

    def _replacement(self, outcome: Any) -> Replacement[Self]:
        if not hasattr(outcome, "value"):
            vetoed = outcome == self._link.make("control.Outcome_Vetoed")
            return Replacement("vetoed" if vetoed else "queued")
        successor = outcome.value and type(self)(self._link.succeeded_by(outcome.value))
        return Replacement("done", successor)

    async def compact(self, instructions: str | None = None) -> Entry | None:
        """A command gets the compaction entry. Others get `None`, and it happens later."""
        entry = await self._link.wait("control.compact", instructions)
        return None if entry is None else Entry(loads(entry))

    async def navigate_tree(
        self,
        entry_id: str,
        *,
        summarize: bool = False,
        instructions: str | None = None,
        replace_instructions: bool = False,
        label: str | None = None,
    ) -> bool:
        """Moves the leaf to another entry; false if that was vetoed."""
        options = given(summarize=summarize, custom_instructions=instructions, label=label)
        options["replaceInstructions"] = replace_instructions
        return bool(await self._link.wait("control.navigate_tree", entry_id, dumps(options)))

    def abort(self) -> None:
        """Aborts the running turn or compaction."""
        self._link.call("control.abort")

    def shutdown(self) -> None:
        """Asks the agent to quit."""
        self._link.call("control.shutdown")
