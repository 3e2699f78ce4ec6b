"""Events about models and their providers."""

from carrel._json import Field, Json
from carrel.records import Model

from ._base import Answer, Event


class BeforeProviderRequest(Event, name="before_provider_request"):
    """A request is about to be sent. Needs `provider`. Answer: the whole new body."""

    payload = Field[Json]()


class BeforeProviderHeaders(Event, name="before_provider_headers"):
    """A request's headers are about to be sent. Needs `provider`. Answer: `HeadersEdit`."""

    headers = Field[dict[str, str | None]](dict)


class HeadersEdit(Answer):
    """The headers to send, in which `None` suppresses one that the agent would add."""

    def __init__(self, headers: dict[str, str | None]) -> None:
        super().__init__(headers=headers)


class AfterProviderResponse(Event, name="after_provider_response"):
    """The provider began to answer. Needs `provider`."""

    status = Field[int](int)
    headers = Field[dict[str, str]](dict)


class ProviderStreamEvent(Event, name="provider_stream_event"):
    """The provider sent one item of its stream. Needs `session.read`."""

    provider = Field[str](str)
    api = Field[str](str)
    model = Field[str](str)
    data = Field[Json]()


class CacheWarmingDecision(Event, name="cache_warming_decision"):
    """Whether to keep the provider's cache warm. Needs `model`. Answer: `Warming`."""

    warm_cost = Field[float](float)
    miss_cost = Field[float](float)
    continuation_probability = Field[float](float)
    action = Field[str](str)


class Warming(Answer):
    """The last extension to choose wins."""

    @staticmethod
    def warm() -> "Warming":
        return Warming(action="warm")

    @staticmethod
    def stop() -> "Warming":
        return Warming(action="stop")


class ModelSelect(Event, name="model_select"):
    """The session's model changed."""

    model = Field[Model](Model, of=Model)
    previous_model = Field[Model | None](of=Model)
    source = Field[str](str)


class ThinkingLevelSelect(Event, name="thinking_level_select"):
    """The session's thinking level changed."""

    level = Field[str](str)
    previous_level = Field[str](str)
