"""The agent: its messages, tools and models."""

from collections.abc import Sequence
from typing import Literal

from carrel._base import Base
from carrel._json import Json, dumps, given, loads
from carrel.records import CommandInfo, CustomMessage, Message, Model, Part, ToolInfo, ToolOutput

type Delivery = Literal["steer", "followUp", "nextTurn"]
"""When a message reaches a model that is working: after its tools, its answer, or a prompt."""


class Agent(Base):
    def send_message(
        self,
        message: CustomMessage,
        *,
        deliver_as: Delivery | None = None,
        trigger_turn: bool | None = None,
    ) -> None:
        """Needs `agent.send`. It does not wait for the turn; `wait_for_idle` does."""
        options = dumps(given(deliver_as=deliver_as, trigger_turn=trigger_turn))
        self._link.call("messages.send_message", self._link.call_id, dumps(message), options)

    def send_user_message(
        self,
        content: str | list[Part],
        *,
        deliver_as: Delivery | None = None,
        expand_templates: bool | None = None,
    ) -> None:
        """Speaks as the user, which starts a turn. Needs `agent.send`."""
        options = dumps(given(deliver_as=deliver_as, expand_prompt_templates=expand_templates))
        self._link.call("messages.send_user_message", self._link.call_id, dumps(content), options)

    def tools(self) -> list[ToolInfo]:
        return list(map(ToolInfo, self._json("tools.get_all_tools")))

    def active_tools(self) -> list[str]:
        return list(self._link.call("tools.get_active_tools"))

    def set_active_tools(self, names: list[str]) -> None:
        """Needs `tools.control`."""
        self._link.call("tools.set_active_tools", names)

    async def execute_tool(self, name: str, arguments: object) -> ToolOutput:
        """Calls a tool from a tool, through the session's gates. Needs `tools.control`."""
        output = ToolOutput()
        output.update(loads(await self._link.wait("tools.execute_tool", name, dumps(arguments))))
        return output

    def commands(self) -> list[CommandInfo]:
        return list(map(CommandInfo, self._json("tools.get_commands")))

    def model(self) -> Model | None:
        model = self._json("models.get_model")
        return None if model is None else Model(model)

    def models(self, catalogue: Literal["all", "available", "scoped"] = "available") -> list[Model]:
        """`available` is those that the agent has a key for, and `scoped` the user's choice."""
        chosen = self._link.make(f"models.Catalogue.{catalogue.upper()}")
        return list(map(Model, self._json("models.list_models", chosen)))

    def thinking_level(self) -> str:
        return str(self._link.call("models.get_thinking_level"))

    # The rest needs `model`.

    async def set_model(self, provider: str, id: str) -> bool:
        """False if the agent cannot use that model."""
        return bool(await self._link.wait("models.set_model", provider, id))

    def set_thinking_level(self, level: str) -> None:
        self._link.call("models.set_thinking_level", level)

    async def complete(
        self,
        model: Model,
        messages: str | Sequence[Message],
        *,
        system_prompt: str | None = None,
        **options: Json,
    ) -> Message:
        """Has the agent call a model, with options such as `max_tokens` and `temperature`."""
        messages = [Message.user(messages)] if isinstance(messages, str) else list(messages)
        request = given(system_prompt=system_prompt, messages=messages)
        return Message(await self.call_model("complete", model, request, given(**options)))

    async def call_model(
        self, operation: str, model: Model, input: object, options: dict[str, Json] | None = None
    ) -> Json:
        """Any other method of Pi's model registry, such as `classify`."""
        fields = (operation, model.provider, model.id, dumps(input), dumps(options or {}))
        request = self._link.make("models.ModelRequest", *fields)
        return loads(await self._link.wait("models.call_model", request))
