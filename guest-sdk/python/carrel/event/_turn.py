"""Events from a prompt to the agent going idle."""

from carrel._json import Field, Json
from carrel.records import CustomMessage, Entry, Message, Part

from ._base import Answer, Event


class Input(Event, name="input"):
    """A prompt came in. Needs `session.read`. Answer: `InputAction`."""

    text = Field[str](str)
    images = Field[list[Part]](list, of=Part)
    source = Field[str](str)
    streaming_behavior = Field[str | None]()


class InputAction(Answer):
    """Needs `agent.send`."""

    @staticmethod
    def transform(text: str, *, images: list[Part] | None = None) -> "InputAction":
        return InputAction(action="transform", text=text, images=images)

    @staticmethod
    def handled() -> "InputAction":
        """The model never sees the prompt."""
        return InputAction(action="handled")


class BeforeAgentStart(Event, name="before_agent_start"):
    """The agent is about to work on a prompt. Needs `session.read`. Answer: `StartEdit`."""

    prompt = Field[str](str)
    images = Field[list[Part]](list, of=Part)
    message = Field[Message | None](of=Message)
    system_prompt = Field[str](str)
    system_prompt_options = Field[Json]()


class StartEdit(Answer):
    """Adds a message, or sets the system prompt for this prompt only. Needs `context.edit`."""

    def __init__(
        self,
        *,
        message: CustomMessage | None = None,
        system_prompt: str | None = None,
        system_prompt_options: Json = None,
    ) -> None:
        super().__init__(
            message=message,
            system_prompt=system_prompt,
            system_prompt_options=system_prompt_options,
        )


class ModelContext(Event, name="context"):
    """The model is about to see these messages. Needs `session.read`. Answer: `ContextEdit`."""

    messages = Field[list[Message]](list, of=Message)


class ModelContextWithSystem(ModelContext, name="context_with_system"):
    """As `ModelContext`, after all its handlers, and with the system messages."""


class ContextEdit(Answer):
    """What the model is shown, for this request only. Needs `context.edit`."""

    def __init__(self, messages: list[Message]) -> None:
        super().__init__(messages=messages)


class AgentStart(Event, name="agent_start"):
    """The agent starts to work on a prompt."""


class AgentEnd(Event, name="agent_end"):
    """The agent stopped, though it may yet retry or go on. Needs `session.read`."""

    messages = Field[list[Message]](list, of=Message)


class _Boundary(Event):
    entries = Field[list[Entry]](list, of=Entry)
    continues = Field[bool](bool, key="continue")
    context = Field[Json]()
    outcome = Field[str](str)


class AgentBeforeSettle(_Boundary, name="agent_before_settle"):
    """The agent is about to go idle. Needs `session.read`. Answer: `BoundaryEdit`."""


class AgentSettled(Event, name="agent_settled"):
    """The agent is idle, and will do nothing more unasked."""

    aborted = Field[bool](bool)


class TurnStart(Event, name="turn_start"):
    """The model is about to be called. `timestamp` is in milliseconds since 1970."""

    turn_index = Field[int](int)
    timestamp = Field[float](float)


class TurnEnd(_Boundary, name="turn_end"):
    """The model answered and its tools have run. Needs `session.read`. Answer: `BoundaryEdit`."""

    turn_index = Field[int](int)
    message = Field[Message](Message, of=Message)
    tool_results = Field[list[Message]](list, of=Message)
    message_entry_id = Field[str | None]()
    tool_result_entry_ids = Field[list[str]](list)


class BoundaryEdit(Answer):
    """`entries` replaces those to add (`context.edit`); `continues` calls again (`agent.send`)."""

    def __init__(
        self, *, entries: list[Entry] | None = None, continues: bool | None = None
    ) -> None:
        super().__init__(entries=entries, continue_=continues)


class MessageStart(Event, name="message_start"):
    """A message of any role begins. Needs `session.read`."""

    message = Field[Message](Message, of=Message)


class MessageUpdate(Event, name="message_update"):
    """The model wrote a little more. Needs `session.read`."""

    message = Field[Message](Message, of=Message)
    assistant_message_event = Field[Json]()


class MessageEnd(Event, name="message_end"):
    """A message is complete. Needs `session.read`. Answer: `MessageEdit`."""

    message = Field[Message](Message, of=Message)


class MessageEdit(Answer):
    """Stores another of the same role. Needs `context.edit`; for tool calls, `tools.control`."""

    def __init__(self, message: Message) -> None:
        super().__init__(message=message)
