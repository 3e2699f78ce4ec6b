"""What every event and answer is."""

from typing import ClassVar

from carrel._json import Json, Record, given
from carrel.records import text_of


class Event(Record):
    """Subclass it for an event that an embedder adds: `class Deploy(Event, name="deploy")`."""

    event_name: ClassVar[str]

    def __init_subclass__(cls, *, name: str | None = None) -> None:
        if name is not None:
            cls.event_name = name


class WithContent(Event):
    @property
    def text(self) -> str:
        """Its text parts, one to a line."""
        return text_of(self.get("content") or [])


class Answer(Record):
    """What a handler returns. It holds only what was given, since a field may need a capability."""

    def __init__(self, **fields: Json) -> None:
        super().__init__(given(**fields))
