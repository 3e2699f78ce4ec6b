"""Messages, entries and models, in the shapes of Pi's session file."""

import time

from ._json import Field, Json, Record, given


class Part(Record):
    """One piece of a message. Its `kind` is `text`, `image`, `thinking` or `toolCall`."""

    kind = Field[str](str, key="type")
    text = Field[str | None]()

    @staticmethod
    def of_text(text: str) -> "Part":
        return Part(type="text", text=text)

    @staticmethod
    def of_image(mime_type: str, base64: str) -> "Part":
        return Part(type="image", data=base64, mimeType=mime_type)


def parts_of(content: str | list[Part]) -> list[Part]:
    return [Part.of_text(content)] if isinstance(content, str) else content


def text_of(content: str | list[Part]) -> str:
    return "\n".join(part["text"] for part in parts_of(content) if part.get("type") == "text")


class Message(Record):
    """Its `role` is `user`, `assistant`, `toolResult`, `custom` or another that the agent has."""

    role = Field[str](str)
    content = Field[str | list[Part]](list, of=Part)
    tool_name = Field[str | None]()
    custom_type = Field[str | None]()
    details = Field[Json]()
    is_error = Field[bool](bool)

    @staticmethod
    def user(content: str | list[Part]) -> "Message":
        return Message(role="user", content=parts_of(content), timestamp=int(time.time() * 1000))

    @property
    def text(self) -> str:
        """Its text parts, one to a line."""
        return text_of(self.content)


class CustomMessage(Record):
    """A message from the extension to the model. The person sees it too, if `display`."""

    def __init__(
        self,
        custom_type: str,
        content: str | list[Part],
        *,
        display: bool = True,
        details: Json = None,
    ) -> None:
        super().__init__(given(custom_type=custom_type, display=display, details=details))
        self["content"] = parts_of(content)


class Entry(Record):
    """One line of the history. Its `kind` is `message`, `compaction`, `custom` and so on."""

    kind = Field[str](str, key="type")
    id = Field[str](str)
    parent_id = Field[str | None]()
    timestamp = Field[str | None]()
    message = Field[Message | None](of=Message)
    summary = Field[str | None]()
    custom_type = Field[str | None]()
    data = Field[Json]()


class Model(Record):
    provider = Field[str](str)
    id = Field[str](str)
    name = Field[str](str)
    context_window = Field[int | None]()


class ToolOutput(Record):
    """A tool's result. The model sees `content`; `details` is stored beside it."""

    content = Field[list[Part]](list, of=Part)
    details = Field[Json]()
    structured_content = Field[Json]()
    usage = Field[Json]()
    is_error = Field[bool](bool)
    terminate = Field[bool](bool)

    def __init__(
        self,
        content: str | list[Part] = "",
        *,
        details: Json = None,
        structured_content: Json = None,
        usage: Json = None,
        is_error: bool | None = None,
        terminate: bool | None = None,
    ) -> None:
        super().__init__(content=parts_of(content) if content else [])
        self.update(given(details=details, structured_content=structured_content, usage=usage))
        self.update(given(is_error=is_error, terminate=terminate))

    @property
    def text(self) -> str:
        """Its text parts, one to a line."""
        return text_of(self.content)


class ToolInfo(Record):
    name = Field[str](str)
    description = Field[str](str)
    parameters = Field[Json]()


class CommandInfo(Record):
    name = Field[str](str)
    description = Field[str | None]()
    source = Field[str](str)


class ContextUsage(Record):
    """How full the model's context is. After a compaction the agent may not know."""

    tokens = Field[int | None]()
    context_window = Field[int](int)
    percent = Field[float | None]()


class BusMessage(Record):
    """`sender` is an extension's name, or `None` for the agent. `own` is true for an echo."""

    channel = Field[str](str)
    data = Field[Json]()
    sender = Field[str | None]()
    own = Field[bool](bool)
