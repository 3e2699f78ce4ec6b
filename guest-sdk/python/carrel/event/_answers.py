"""The answers that do more than hold fields."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from carrel._json import Field, Json, Record, given
from carrel._registrations import HOOKS, new_number
from carrel.records import Part

from ._base import Answer
from ._generated import CompactionPreparation

if TYPE_CHECKING:
    from carrel._context import Context


class Verdict(Answer):
    """Whether a tool may run."""

    @staticmethod
    def allow() -> "Verdict":
        return Verdict()

    @staticmethod
    def block(reason: str) -> "Verdict":
        return Verdict(block=True, reason=reason)

    @staticmethod
    def block_and_stop(reason: str) -> "Verdict":
        """Also asks the agent to end the turn."""
        return Verdict(block=True, reason=reason, terminate=True)

    @staticmethod
    def rewrite(input: dict[str, Json]) -> "Verdict":
        """Allows the call with these arguments instead. Needs `tools.control`."""
        return Verdict(input=input)


class InputAction(Answer):
    """Needs `agent.send`."""

    @staticmethod
    def transform(text: str, *, images: list[Part] | None = None) -> "InputAction":
        return InputAction(action="transform", text=text, images=images)

    @staticmethod
    def handled() -> "InputAction":
        """The model never sees the prompt."""
        return InputAction(action="handled")


class Veto(Answer):
    """Whether a switch, fork, compaction or move in the tree goes ahead."""

    @staticmethod
    def proceed() -> "Veto":
        return Veto()

    @staticmethod
    def cancel() -> "Veto":
        """Needs `session.control`."""
        return Veto(cancel=True)


class Rename(Answer):
    """What becomes of a proposed name. To change or cancel it needs `session.write`."""

    @staticmethod
    def accept() -> "Rename":
        return Rename()

    @staticmethod
    def to(name: str) -> "Rename":
        return Rename(update={"name": name})

    @staticmethod
    def cancel() -> "Rename":
        return Rename(cancel=True)


class Warming(Answer):
    """The last extension to choose wins."""

    @staticmethod
    def warm() -> "Warming":
        return Warming(action="warm")

    @staticmethod
    def stop() -> "Warming":
        return Warming(action="stop")


class CompactionEdit(Answer):
    """Supplies the summary, so that the agent need not ask a model. Needs `context.edit`."""

    def __init__(
        self, preparation: CompactionPreparation, summary: str, *, details: Json = None
    ) -> None:
        compaction = given(
            summary=summary, tokens_before=preparation.tokens_before, details=details
        )
        compaction["firstKeptEntryId"] = preparation.first_kept_entry_id
        super().__init__(compaction=compaction)


class TreeEdit(Answer):
    """`label` needs `session.write`, and the rest `context.edit`."""

    def __init__(
        self,
        *,
        summary: str | None = None,
        details: Json = None,
        instructions: str | None = None,
        replace_instructions: bool | None = None,
        label: str | None = None,
    ) -> None:
        super().__init__(
            summary=None if summary is None else given(summary=summary, details=details),
            custom_instructions=instructions,
            replace_instructions=replace_instructions,
            label=label,
        )


class ShellJob(Record):
    """A command for the extension to run, within `timeout` seconds."""

    command = Field[str](str)
    cwd = Field[str](str)
    timeout = Field[float | None]()
    write: Callable[[str], None]
    """Shows more of its output."""


class Shell(Answer):
    """Who runs the person's command. The first extension to take it wins."""

    @staticmethod
    def done(output: str, exit_code: int) -> "Shell":
        result = {"output": output, "exitCode": exit_code, "cancelled": False, "truncated": False}
        return Shell(result=result)

    @staticmethod
    def run_with(run: Callable[[ShellJob, "Context"], Awaitable[int | None]]) -> "Shell":
        """Has the agent call `run` once. It gives the exit code, or `None` if it was killed."""
        number = new_number()

        async def hook(payload: Json, ctx: "Context") -> Json:
            del HOOKS["bash-operations", number]
            job = ShellJob(payload)
            job.write = lambda output: ctx._progress({"output": output})
            return {"exitCode": await run(job, ctx)}

        HOOKS["bash-operations", number] = hook
        return Shell(operations={"id": number})
