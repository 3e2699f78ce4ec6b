"""Making a tool of a function."""

import inspect
import typing
from collections.abc import Callable
from typing import Any, TypedDict

from ._base import Base
from ._json import Json, dumps, given
from ._registrations import settled
from ._schema import NO_DEFAULT, Member, Mismatch, object_shape, shape_of
from .records import Part, ToolOutput


class ToolOptions(TypedDict, total=False):
    name: str
    """By default the function's."""
    description: str
    """By default the function's docstring."""
    label: str
    prompt_snippet: str
    """A line about the tool for the system prompt."""
    sequential: bool
    """Whether it must not run beside other tools."""
    output: Any
    """The type of its structured content."""
    parameters: dict[str, Json]
    """A JSON Schema to use in place of the type hints. The arguments are then passed unchecked."""
    prepare_arguments: Callable[[Json], Json]
    """Mends the model's arguments before they are checked."""
    options: dict[str, Json]
    """Other fields of Pi's tool definition."""


class Tool:
    """Made when the function is declared, so that a hint with no schema fails the build."""

    def __init__(self, function: Callable[..., Any], options: ToolOptions) -> None:
        if unknown := options.keys() - ToolOptions.__optional_keys__:
            raise TypeError(f"a tool has no option `{unknown.pop()}`")
        self.name = options.get("name") or function.__name__
        self.label = options.get("label", self.name)
        self.description = options.get("description") or inspect.getdoc(function) or ""
        if not self.description:
            raise TypeError(f"give the tool `{self.name}` a docstring, for the model to read")
        self.prepare = options.get("prepare_arguments")
        announced = given(
            prompt_snippet=options.get("prompt_snippet"),
            execution_mode="sequential" if options.get("sequential") else None,
            output_schema=shape_of(options["output"]).schema if "output" in options else None,
            prepares_arguments=True if self.prepare else None,
        )
        self.options = dumps(options.get("options", {}) | announced)

        self._function = function
        self._context_names, members = _parameters(function)
        self._shape = None if "parameters" in options else object_shape(members, dict)
        self.parameters = dumps(self._shape.schema if self._shape else options["parameters"])

    async def __call__(self, arguments: Json, ctx: Base) -> ToolOutput:
        try:
            arguments = self._shape.read(arguments, "") if self._shape else arguments
        except Mismatch as mismatch:
            return ToolOutput(f"Invalid arguments: {mismatch}", is_error=True)
        arguments |= dict.fromkeys(self._context_names, ctx)
        return as_output(await settled(self._function(**arguments)))


def _parameters(function: Callable[..., Any]) -> tuple[list[str], dict[str, Member]]:
    """Tells those that take the context from those that the model supplies."""
    hints = typing.get_type_hints(function, include_extras=True)
    contexts, members = [], {}
    for name, parameter in inspect.signature(function).parameters.items():
        hint = hints.get(name, Any)
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
            raise TypeError(f"a tool's arguments are passed by name, which `{name}` cannot be")
        if (hint is Any and name == "ctx") or (isinstance(hint, type) and issubclass(hint, Base)):
            contexts.append(name)
        elif parameter.kind is not parameter.VAR_KEYWORD:
            required = parameter.default is parameter.empty
            members[name] = Member(hint, required, NO_DEFAULT if required else parameter.default)
    return contexts, members


def as_output(value: object) -> ToolOutput:
    """What the model sees of a value that a tool returns or reports."""
    if isinstance(value, ToolOutput):
        return value
    if value is None or isinstance(value, str):
        return ToolOutput(value or "")
    if isinstance(value, list) and value and all(isinstance(part, Part) for part in value):
        return ToolOutput(value)
    is_number = isinstance(value, int | float)
    return ToolOutput(dumps(value), structured_content=None if is_number else value)
