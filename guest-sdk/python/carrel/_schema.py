"""JSON Schemas from type hints, and reading JSON as those types."""

import dataclasses
import enum
import types
import typing
from collections import abc
from collections.abc import Callable
from pathlib import PurePath
from typing import Annotated, Any, Literal, NamedTuple, Union

from ._json import Json, dumps, loads

_SIMPLE = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_LISTS = (list, tuple, set, frozenset, abc.Sequence, abc.Iterable)
NO_DEFAULT: Any = dataclasses.MISSING


class Mismatch(ValueError):
    """The JSON does not fit the type. The message is for the model that wrote it."""


class Shape(NamedTuple):
    schema: dict[str, Json]
    read: Callable[[Json, str], Any]
    """Takes a value, and the path to it for use in errors."""


class Member(NamedTuple):
    hint: Any
    required: bool
    default: Any = NO_DEFAULT


def shape_of(hint: Any, within: tuple[Any, ...] = ()) -> Shape:
    """`within` is the types that contain this one."""
    if hint in within:
        raise TypeError(f"{hint} contains itself; give the tool its schema with `parameters=`")
    within += (hint,)
    hint = type(None) if hint is None else hint
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if isinstance(hint, typing.TypeAliasType):
        return shape_of(hint.__value__, within)
    if hint in (Any, object):
        return Shape({}, lambda value, _: value)
    if kind is Annotated:
        return _annotated(shape_of(parts[0], within), parts[1:])
    if kind in (typing.Required, typing.NotRequired):
        return shape_of(parts[0], within)
    if kind in _SIMPLE:
        return _simple(kind)
    if kind in (Union, types.UnionType):
        return _union([shape_of(part, within) for part in parts])
    if kind is Literal:
        return _choice([(part, part) for part in parts])
    if kind in _LISTS and (kind is not tuple or parts[1:] in ((), (...,))):
        return _list(list if kind in _LISTS[4:] else kind, shape_of((*parts, Any)[0], within))
    if kind in (dict, abc.Mapping) and parts[:1] in ((), (str,)):
        return _mapping(shape_of(parts[1] if parts else Any, within))
    if isinstance(kind, type) and (shape := _class(kind, within)):
        return shape
    raise TypeError(f"there is no JSON Schema for {hint}; use simpler types, or `parameters=`")


def _class(kind: Any, within: tuple[Any, ...]) -> Shape | None:
    if issubclass(kind, enum.Enum):
        return _choice([(member.value, member) for member in kind])
    if issubclass(kind, PurePath):
        text = _simple(str)
        return Shape(text.schema, lambda value, path: kind(text.read(value, path)))
    if typing.is_typeddict(kind):
        hints = typing.get_type_hints(kind, include_extras=True)
        members = {name: Member(hints[name], name in kind.__required_keys__) for name in hints}
        return object_shape(members, dict, within)
    if hasattr(kind, "__dataclass_fields__"):
        hints = typing.get_type_hints(kind, include_extras=True)
        members = {}
        for field in filter(lambda field: field.init, dataclasses.fields(kind)):
            required = field.default is NO_DEFAULT and field.default_factory is NO_DEFAULT
            members[field.name] = Member(hints[field.name], required, field.default)
        return object_shape(members, kind, within)
    return None


def _mismatch(path: str, wanted: str, value: Json) -> Mismatch:
    shown = dumps(value)
    shown = shown if len(shown) <= 60 else f"{shown[:60]}..."
    return Mismatch(f"{f'`{path}`' if path else 'the arguments'} must be {wanted}, not {shown}")


def _annotated(inner: Shape, notes: tuple[Any, ...]) -> Shape:
    schema = dict(inner.schema)
    for note in notes:
        if isinstance(note, str):
            schema["description"] = note
        elif isinstance(note, dict):
            schema |= note
    return Shape(schema, inner.read)


def _simple(kind: type) -> Shape:
    def read(value: Json, path: str) -> Any:
        if type(value) is kind:
            return value
        # JSON has one kind of number.
        if {kind, type(value)} == {int, float} and (kind is float or value.is_integer()):
            return kind(value)
        raise _mismatch(path, f"of type {_SIMPLE[kind]}", value)

    return Shape({"type": _SIMPLE[kind]}, read)


def _union(options: list[Shape]) -> Shape:
    def read(value: Json, path: str) -> Any:
        reasons = []
        for option in options:
            try:
                return option.read(value, path)
            except Mismatch as mismatch:
                reasons.append(str(mismatch))
        raise Mismatch("; or ".join(reasons))

    return Shape({"anyOf": [option.schema for option in options]}, read)


def _choice(choices: list[tuple[Json, Any]]) -> Shape:
    def read(value: Json, path: str) -> Any:
        for written, meant in choices:
            if type(value) is type(written) and value == written:
                return meant
        raise _mismatch(path, f"one of {dumps(schema['enum'])}", value)

    schema: dict[str, Json] = {"enum": [written for written, _ in choices]}
    # Some providers refuse an enum without a type.
    if len(kinds := {type(written) for written, _ in choices}) == 1 and kinds <= _SIMPLE.keys():
        schema = {"type": _SIMPLE[kinds.pop()]} | schema
    return Shape(schema, read)


def _list(make: Callable[[Any], Any], item: Shape) -> Shape:
    def read(value: Json, path: str) -> Any:
        if not isinstance(value, list):
            raise _mismatch(path, "an array", value)
        return make(item.read(each, f"{path}[{index}]") for index, each in enumerate(value))

    return Shape({"type": "array", "items": item.schema}, read)


def _mapping(item: Shape) -> Shape:
    def read(value: Json, path: str) -> Any:
        if not isinstance(value, dict):
            raise _mismatch(path, "an object", value)
        return {key: item.read(each, f"{path}.{key}") for key, each in value.items()}

    return Shape({"type": "object", "additionalProperties": item.schema}, read)


def object_shape(
    members: dict[str, Member], make: Callable[..., Any], within: tuple[Any, ...] = ()
) -> Shape:
    """An object with these members. Others are passed over, as models sometimes add them."""
    shapes = {name: shape_of(member.hint, within) for name, member in members.items()}
    required = [name for name, member in members.items() if member.required]
    properties = {name: dict(shape.schema) for name, shape in shapes.items()}
    for name, member in members.items():
        if member.default is not NO_DEFAULT and member.default is not None:
            properties[name]["default"] = loads(dumps(member.default))

    def read(value: Json, path: str) -> Any:
        if not isinstance(value, dict):
            raise _mismatch(path, "an object", value)
        prefix = f"{path}." if path else ""
        if missing := [name for name in required if name not in value]:
            raise Mismatch(f"`{prefix}{missing[0]}` is missing")
        present = filter(value.__contains__, shapes)
        return make(**{name: shapes[name].read(value[name], prefix + name) for name in present})

    return Shape({"type": "object", "properties": properties, "required": required}, read)
