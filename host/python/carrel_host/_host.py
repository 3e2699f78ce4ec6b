import asyncio
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, Self, Unpack

from . import _answers, shapes
from ._child import Command
from ._extension import Extension, not_loaded
from ._generated.agent import Agent
from ._generated.methods import ConfiguredOptions, HostOptions, LoadOptions, SessionOptions
from ._options import StrPath, to_params
from ._server import Server
from ._session import Session
from ._tasks import Opening


@dataclass(frozen=True)
class Configured:
    """The extensions in the user's configuration."""

    extensions: list[Extension]
    left_out: list[shapes.LeftOut]
    """Those that failed to load."""
    projects: list[str]
    """Every folder that has extensions of its own."""


class Host:
    """Loads extensions and opens sessions, all in one `carrel serve`.

    That starts on first use, and on the next use after it has died. A host belongs to one event
    loop, and must be closed before that is.
    """

    def __init__(
        self,
        *,
        binary: StrPath | None = None,
        config: StrPath | Literal[False] | None = None,
        pi: StrPath | None = None,
        on_diagnostic: Callable[[str], object] | None = None,
        **options: Unpack[HostOptions],
    ) -> None:
        """
        `binary`: By default `$CARREL_BIN`, and else `carrel` on the `PATH`.

        `config`: By default `$CARREL_CONFIG`, and else the user's. False reads none.

        `pi`: The folder of the Pi package that extensions are linked with. By default `$CARREL_PI`,
        and else that of the `pi` on the `PATH`.

        `on_diagnostic`: Takes the server's own diagnostics, which by default go to standard error.
        """
        arguments = [os.fspath(binary or os.environ.get("CARREL_BIN") or "carrel"), "serve"]
        if config is False:
            arguments.append("--no-config")
        elif config:
            arguments += ["--config", os.path.abspath(config)]
        variables = {"CARREL_PI": os.path.abspath(pi)} if pi else {}
        command = Command(arguments, variables, on_diagnostic)
        self._server = Server(command, to_params(options, HostOptions))

    @property
    def pid(self) -> int | None:
        """The server's process, while there is one."""
        return self._server.live.pid if self._server.live else None

    async def info(self) -> shapes.ServerInfo:
        return (await self._server.connect()).info

    async def load(self, source: StrPath, **options: Unpack[LoadOptions]) -> Extension:
        """Builds `source` if it is source code, and compiles it, running none of its code."""
        params = {**to_params(options, LoadOptions), "source": os.path.abspath(source)}
        connection = await self._server.connect()
        loaded = await connection.request("extension/load", params)
        return self._server.extensions.keep(connection, loaded, params)

    async def load_configured(
        self, *, cwd: StrPath | None = None, **options: Unpack[ConfiguredOptions]
    ) -> Configured:
        """Reads the configuration now, and loads its extensions. It fails if a required one does.

        `cwd`: The sessions' working folder, which chooses among the extensions of projects.
        """
        params = {**to_params(options, ConfiguredOptions), "cwd": os.path.abspath(cwd or ".")}
        connection = await self._server.connect()
        loaded: shapes.LoadedConfiguration
        loaded = await connection.request("extension/loadConfigured", params)
        extensions = [
            self._server.extensions.keep(connection, each, {"configured": each["name"]})
            for each in loaded["extensions"]
        ]
        return Configured(extensions, loaded["leftOut"], loaded["projects"])

    def open(
        self,
        extensions: Iterable[Extension] | None = None,
        *,
        agent: Agent | None = None,
        cwd: StrPath | None = None,
        agent_dir: StrPath | None = None,
        **options: Unpack[SessionOptions],
    ) -> Opening[Session]:
        """Gives a new session its own instance of each extension, and sends `session_start`.

        `extensions`: Handlers run in this order. By default they are those in the configuration.

        `cwd`: The working folder, to which folder scopes are relative.

        `agent_dir`: Where your agent keeps keys or conversations, which Carrel then protects.
        """
        if not isinstance(agent, Agent | None):
            raise TypeError("`agent` must be an instance of a subclass of `carrel_host.Agent`")
        params = to_params(options, SessionOptions)
        params["cwd"] = os.path.abspath(cwd or ".")
        params["agentDir"] = os.path.abspath(agent_dir) if agent_dir else None
        return Opening(self._open(extensions, Agent() if agent is None else agent, params))

    async def statistics(self) -> shapes.HostStatistics:
        connection = await self._server.connect()
        statistics: shapes.HostStatistics = await connection.request("host/statistics", {})
        return statistics

    async def close(self) -> None:
        """Ends the server, which disposes every session and asks their agents nothing more."""
        await self._server.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _open(
        self, extensions: Iterable[Extension] | None, agent: Agent, params: shapes.Fields
    ) -> Session:
        if extensions is None:
            # Not left to `session/open`, so that they can be listed, and loaded in another server.
            configured = await self.load_configured(cwd=params["cwd"])
            for report in _reports(configured):
                await _answers.call(agent, "report", {"report": report})
            extensions = configured.extensions
        session = Session(self._server, extensions, agent, params)
        try:
            await session.reopen()
        except asyncio.CancelledError:
            session._attachment.abandon()
            raise
        return session


def _reports(configured: Configured) -> list[shapes.Report]:
    reports = [not_loaded(each["extension"], each["message"]) for each in configured.left_out]
    for each in configured.extensions:
        if text := each.warning:
            reports.append(
                {"type": "log", "extension": each.name, "level": "warning", "text": text}
            )
    return reports
