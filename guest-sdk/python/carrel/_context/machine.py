"""The machine, as far as the grants reach."""

from dataclasses import dataclass
from typing import Literal

from carrel._base import Base
from carrel.files import Files
from carrel.http import Http
from carrel.programs import Programs


@dataclass(frozen=True, kw_only=True)
class Platform:
    os: str
    """`linux` or `macos`."""
    arch: str
    """`x86_64` or `aarch64`."""
    home: str
    temp: str


class Machine(Base):
    @property
    def files(self) -> Files:
        return Files(self._link)

    @property
    def programs(self) -> Programs:
        return Programs(self._link)

    @property
    def http(self) -> Http:
        return Http(self._link)

    def platform(self) -> Platform:
        return Platform(**vars(self._link.call("environment.get_platform")))

    def variable(self, name: str) -> str | None:
        """Needs `env` for the name."""
        value: str | None = self._link.call("environment.get_variable", name)
        return value

    def variables(self) -> dict[str, str]:
        """Every variable that is both set and granted."""
        return dict(self._link.call("environment.get_variables"))

    def set_shell_variable(self, name: str, value: str | None) -> None:
        """For the agent's shell, until the epoch ends. It takes effect only with `tools.control`."""
        self._link.call("shell.set_variables", [(name, value)])

    def own_folder(self) -> str:
        """A read-only folder on the disk with the embedded files, for programs and for the agent."""
        folder: str = self._link.call("assets.get_folder")
        return folder

    def log(self, text: str, level: Literal["debug", "info", "warning", "error"] = "info") -> None:
        """`print` and `logging` go to the same place."""
        self._link.call("log.write", self._link.make(f"log.Level.{level.upper()}"), text)
