"""Finding and calling the methods that an agent has."""

import inspect
from collections.abc import Callable

from ._generated.agent import AGENT_METHODS, Agent
from .shapes import Fields


def answers_of(agent: Agent) -> list[str]:
    declared = (name for name, method in AGENT_METHODS.items() if method.is_declared)
    return [name for name in declared if _override(agent, name)]


async def call(agent: Agent, name: str, params: Fields) -> object:
    """Ignores the notifications and parameters that a later server has added."""
    handler = _override(agent, name) if name in AGENT_METHODS else None
    if handler is None:
        return None
    method = AGENT_METHODS[name]
    answer = handler(*(params.get(param) for param in method.params))
    if inspect.isawaitable(answer):
        answer = await answer
    return answer if method.has_answer else None


def _override(agent: Agent, name: str) -> Callable[..., object] | None:
    attribute = AGENT_METHODS[name].name
    handler = getattr(agent, attribute)
    is_inherited = getattr(handler, "__func__", None) is getattr(Agent, attribute)
    # An agent may well keep data under a name such as `model` or `tools`.
    return handler if callable(handler) and not is_inherited else None
