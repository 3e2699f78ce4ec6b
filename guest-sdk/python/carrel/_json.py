"""JSON, and typed views of JSON objects."""

import dataclasses
import datetime
import enum
import json
import re
from abc import ABC, abstractmethod
from pathlib import PurePath
from typing import Any, overload

type Json = Any
"""Whatever `json.loads` can give."""


class Record(dict[str, Json]):
    """A JSON object whose known fields are also attributes.

    It is still the `dict` that the agent sent, with the agent's spelling of each key, so fields
    that the SDK does not know can be read, and survive being handed back.
    """


class Field[T]:
    """An attribute of a `Record`. One that the agent left out reads as `empty()`, or `None`."""

    def __init__(self, empty: Any = None, *, of: type[Record] | None = None, key: str = "") -> None:
        self._empty = empty
        self._view = of
        self._key = key

    def __set_name__(self, owner: type, name: str) -> None:
        self._key = self._key or camel_case(name)

    @overload
    def __get__(self, record: None, owner: type) -> "Field[T]": ...
    @overload
    def __get__(self, record: Record, owner: type) -> T: ...
    def __get__(self, record: Record | None, owner: type) -> Any:
        if record is None:
            return self
        value = record.get(self._key)
        if value is None:
            return self._empty and self._empty()
        # Stored back, so that a change made through the view is not lost.
        if (view := self._view) and type(value) is dict:
            value = record[self._key] = view(value)
        elif view and type(value) is list:
            value[:] = (view(item) if type(item) is dict else item for item in value)
        return value

    def __set__(self, record: Record, value: T) -> None:
        record[self._key] = value


class Placed(ABC):
    """A value that is still in the host."""

    place: str

    @abstractmethod
    def read(self) -> Json: ...


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def given(**fields: Json) -> dict[str, Json]:
    """The fields that are not `None`, in the agent's spelling."""
    return {camel_case(name): value for name, value in fields.items() if value is not None}


def _plain(value: object) -> Json:
    if isinstance(value, Placed):
        return value.read()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


def _placed(value: object) -> Json:
    return value.place if isinstance(value, Placed) else _plain(value)


_encoder, _answer_encoder = (
    json.JSONEncoder(default=default, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    for default in (_plain, _placed)
)
loads = json.loads
_SURROGATE = re.compile("[\ud800-\udfff]")


def dumps(value: object, *, is_answer: bool = False) -> str:
    """Only a handler's answer can refer to what is still in the host."""
    text = (_answer_encoder if is_answer else _encoder).encode(value)
    # Half of a surrogate pair is not UTF-8, and can cross only as an escape.
    return text if text.isascii() else _SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", text)
