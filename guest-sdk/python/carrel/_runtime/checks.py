"""Checking arguments against the generated bindings' annotations.

componentize-py traps on a value of the wrong type, which would cost the instance its state and
the author the traceback.
"""

import dataclasses
import inspect
import typing
from collections.abc import Callable
from types import ModuleType
from typing import Any

type Check = Callable[[Any], None]

_checks: dict[object, list[Check]] = {}


def prepare(interface: ModuleType) -> None:
    """Makes the checks at build time, so that all instances share them."""
    for function in vars(interface).values():
        if inspect.isfunction(function) and function.__module__ == interface.__name__:
            hints = typing.get_type_hints(function)
            names = [name for name in hints if name not in ("ctx", "origin", "return")]
            _checks[function] = [_checker(name, hints[name]) for name in names]


def check(function: object, arguments: tuple[object, ...]) -> None:
    for one, argument in zip(_checks[function], arguments, strict=True):
        one(argument)


def _checker(name: str, hint: Any) -> Check:
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind is typing.Union:
        cases = {part: _checker(name, part) for part in parts}
        return lambda value: cases.get(type(value), cases[parts[0]])(value)
    items = [_checker(f"each item of {name}", part) for part in parts]
    fields = typing.get_type_hints(kind) if dataclasses.is_dataclass(kind) else {}
    field_checks = {field: _checker(field, inner) for field, inner in fields.items()}

    def check_value(value: Any) -> None:
        if not isinstance(value, kind):
            raise TypeError(f"{name} must be {kind.__name__}, not {type(value).__name__}")
        if kind is str and not value.isascii():
            value.encode()
        elif kind is int and not 0 <= value < 2**64:
            raise ValueError(f"{name} is out of range: {value}")
        elif items:
            for index, item in enumerate(value):
                items[index % len(items)](item)
        for field, check_field in field_checks.items():
            check_field(getattr(value, field))

    return check_value
