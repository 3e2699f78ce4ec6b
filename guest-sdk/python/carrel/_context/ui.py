"""Speaking to the person. Needs `ui`."""

from typing import Literal

from carrel._base import Base, milliseconds
from carrel._json import Json, dumps, loads


class Ui(Base):
    # A dialog that is dismissed, times out or has nobody to answer it gives `False` or `None`.

    async def confirm(self, title: str, message: str = "", *, timeout: float | None = None) -> bool:
        return bool(await self._link.wait("ui.confirm", title, message, milliseconds(timeout)))

    async def select(
        self, title: str, options: list[str], *, timeout: float | None = None
    ) -> str | None:
        return await self._ask("ui.select", title, options, milliseconds(timeout))

    async def input(
        self, title: str, placeholder: str | None = None, *, timeout: float | None = None
    ) -> str | None:
        return await self._ask("ui.input", title, placeholder, milliseconds(timeout))

    async def editor(self, title: str, text: str | None = None) -> str | None:
        return await self._ask("ui.editor", title, text)

    async def form(self, title: str, schema: Json) -> Json:
        """Asks several things at once, as a flat JSON Schema describes them."""
        answers = await self._ask("ui.form", title, dumps(schema))
        return None if answers is None else loads(answers)

    async def _ask(self, function: str, *arguments: object) -> str | None:
        answer: str | None = await self._link.wait(function, *arguments)
        return answer

    def notify(self, text: str, severity: Literal["info", "warning", "error"] = "info") -> None:
        self._link.call("ui.notify", text, self._link.make(f"ui.Severity.{severity.upper()}"))

    def set_status(self, key: str, text: str | None) -> None:
        """Shows text in the status line, or with `None` removes it."""
        self._link.call("ui.set_status", key, text)

    def set_widget(
        self,
        key: str,
        lines: list[str] | None,
        placement: Literal["aboveEditor", "belowEditor"] | None = None,
    ) -> None:
        """Shows lines by the editor, or with `None` removes them."""
        self._link.call("ui.set_widget", key, lines, placement)

    def set_title(self, title: str) -> None:
        self._link.call("ui.set_title", title)

    def set_editor_text(self, text: str) -> None:
        """Drafts the user's next input."""
        self._link.call("ui.set_editor_text", text)

    def set_hint(self, name: str, value: object) -> None:
        """Sets something cosmetic, such as `workingMessage`, which an agent may ignore."""
        self._link.call("ui.set_hint", name, dumps(value))
