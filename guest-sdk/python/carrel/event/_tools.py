"""Events around a tool call."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from carrel._json import Field, Json, Record
from carrel._registrations import HOOKS, new_number
from carrel.records import Part, parts_of, text_of

from ._base import Answer, Event

if TYPE_CHECKING:
    from carrel._context import Context


class _AboutTool(Event):
    tool_call_id = Field[str](str)
    parent_tool_call_id = Field[str | None]()
    tool_name = Field[str](str)


class ToolCall(_AboutTool, name="tool_call"):
    """A tool is about to run. Needs `tools.gate`. Answer: `Verdict`. An exception blocks it."""

    input = Field[dict[str, Json]](dict)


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


class ToolResult(_AboutTool, name="tool_result"):
    """The model is about to see a tool's result. Needs `session.read`. Answer: `ResultEdit`."""

    input = Field[dict[str, Json]](dict)
    content = Field[list[Part]](list, of=Part)
    details = Field[Json]()
    structured_content = Field[Json]()
    is_error = Field[bool](bool)
    usage = Field[Json]()

    @property
    def text(self) -> str:
        """Its text parts, one to a line."""
        return text_of(self.content)


class ResultEdit(Answer):
    """Needs `context.edit`. New content drops the structured content, unless that is given too."""

    def __init__(
        self,
        *,
        content: str | list[Part] | None = None,
        details: Json = None,
        structured_content: Json = None,
        is_error: bool | None = None,
        usage: Json = None,
    ) -> None:
        super().__init__(
            content=None if content is None else parts_of(content),
            details=details,
            structured_content=structured_content,
            is_error=is_error,
            usage=usage,
        )


class ToolExecutionStart(_AboutTool, name="tool_execution_start"):
    """The agent takes up a tool call, before any gate. Needs `session.read`."""

    args = Field[Json]()


class ToolExecutionUpdate(_AboutTool, name="tool_execution_update"):
    """A tool reported progress. Needs `session.read`."""

    args = Field[Json]()
    partial_result = Field[Json]()


class ToolExecutionEnd(_AboutTool, name="tool_execution_end"):
    """The agent is done with a tool call. Needs `session.read`."""

    result = Field[Json]()
    is_error = Field[bool](bool)
    duration_ms = Field[float | None]()


class UserBash(Event, name="user_bash"):
    """The person asked for a shell command. Needs `tools.control`. Answer: `Shell`."""

    command = Field[str](str)
    exclude_from_context = Field[bool](bool)
    cwd = Field[str](str)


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
