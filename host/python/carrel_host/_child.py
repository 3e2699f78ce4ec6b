"""A `carrel serve` process, as a stream of lines."""

import asyncio
import codecs
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from ._error import CarrelError

# Enough of standard error to hold a panic's message.
KEPT_DIAGNOSTICS = 2000
# The server's time for shutdown handlers and last messages, with room to spare.
EXIT_SECONDS = 10
# Time to read what it printed last. A process that it left behind may keep the pipes open for ever.
LAST_WORDS_SECONDS = 0.2


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    variables: dict[str, str]
    """Set on top of the process's own."""
    on_diagnostic: Callable[[str], object] | None


class Child(asyncio.SubprocessProtocol):
    """Writing never waits, so its output is read whatever is still to be written."""

    _process: asyncio.SubprocessTransport
    _input: asyncio.WriteTransport

    def __init__(self, command: Command, on_line: Callable[[bytes], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[CarrelError] = self._loop.create_future()
        self._command = command
        self._on_line = on_line
        self._unfinished = bytearray()
        self._diagnostics = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._has_printed = False
        self._backlog = 0
        self._written = 0

    async def start(self) -> None:
        program, *arguments = self._command.arguments
        variables = os.environ | self._command.variables
        try:
            await self._loop.subprocess_exec(lambda: self, program, *arguments, env=variables)
        except OSError as error:
            is_missing = isinstance(error, FileNotFoundError)
            cause = "there is no such program" if is_missing else error.strerror
            remedy = "put `carrel` on the PATH, or set CARREL_BIN to its file"
            raise CarrelError("exited", f"cannot run `{program}`: {cause}; {remedy}") from None

    @property
    def pid(self) -> int:
        return self._process.get_pid()

    def write(self, line: bytes) -> None:
        # Its input closes only when it is ending, which `exited` reports.
        if not self._input.is_closing():
            self._input.write(line + b"\n")
            self._written += len(line) + 1

    def has_stirred(self) -> bool:
        """Whether, since last asked, it has printed or has taken something that had to wait."""
        backlog = self._input.get_write_buffer_size()
        has_read = self._backlog > 0 and backlog < self._backlog + self._written
        has_printed = self._has_printed
        self._has_printed = False
        self._backlog = backlog
        self._written = 0
        return has_printed or has_read

    def kill(self) -> None:
        if not self.exited.done() and self._process.get_returncode() is None:
            self._process.kill()

    def close(self) -> None:
        """Asks it to end, and kills it if it does not."""
        self._input.close()
        overdue = self._loop.call_later(EXIT_SECONDS, self.kill)
        self.exited.add_done_callback(lambda _: overdue.cancel())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._input = cast(asyncio.WriteTransport, self._process.get_pipe_transport(0))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            text = self._decoder.decode(data)
            self._diagnostics = (self._diagnostics + text)[-KEPT_DIAGNOSTICS:]
            (self._command.on_diagnostic or sys.stderr.write)(text)
            return
        self._has_printed = True
        *ends, rest = data.split(b"\n")
        for end in ends:
            line = b"".join((self._unfinished, end))
            self._unfinished.clear()
            self._on_line(line)
        self._unfinished += rest

    def process_exited(self) -> None:
        self._loop.call_later(LAST_WORDS_SECONDS, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        if self.exited.done():
            return
        self._process.close()
        status = self._process.get_returncode() or 0
        how = f"exited with status {status}"
        if status < 0:
            names = {each.value: each.name for each in signal.Signals}
            how = f"was killed by {names.get(-status, f'signal {-status}')}"
        said = "" if status in (0, -signal.SIGKILL) else self._diagnostics.strip()
        self.exited.set_result(CarrelError("exited", f"`carrel serve` {how}{said and ': '}{said}"))
