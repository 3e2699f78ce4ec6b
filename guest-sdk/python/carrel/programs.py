"""Programs. Unlike those of `subprocess`, they let the instance's other calls run meanwhile."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Self, TypedDict, Unpack

from ._base import Link, milliseconds
from .errors import Failed, HostError
from .files import AnyPath


class Options(TypedDict, total=False):
    cwd: AnyPath
    env: Mapping[str, str]
    """Added to the granted variables, which are all that the program inherits."""
    timeout: float
    """Seconds until it is killed."""


@dataclass(frozen=True, kw_only=True)
class ExitStatus:
    code: int | None
    """`None` if a signal ended it."""
    signal: str | None
    timed_out: bool

    @property
    def success(self) -> bool:
        return self.code == 0

    def __str__(self) -> str:
        ending = f"was ended by {self.signal}" if self.code is None else f"exited with {self.code}"
        return "timed out" if self.timed_out else ending


@dataclass(frozen=True, kw_only=True)
class Output:
    program: str
    status: ExitStatus
    stdout: bytes
    stderr: bytes

    def text(self) -> str:
        """Its standard output. Raises `Failed` unless the program succeeded."""
        if not self.status.success:
            errors = self.stderr.decode(errors="replace").strip()
            raise Failed(f"{self.program} {self.status}: {errors}".removesuffix(": "), "exit")
        return self.stdout.decode(errors="replace")


class Child:
    """A running program. Leaving its `with` block, or dropping it, kills it."""

    def __init__(self, link: Link, number: int) -> None:
        self._link = link
        self._number = number
        self._released = False
        self.status: ExitStatus | None = None
        """Set once all of its output has been read."""

    async def __aiter__(self) -> AsyncIterator[tuple[Literal["stdout", "stderr"], bytes]]:
        """Its output, piece by piece, until it exits."""
        while not self._released:
            event = await self._link.wait("programs.next_event", self._number)
            if isinstance(event.value, bytes):
                yield "stdout" if type(event).__name__.endswith("Out") else "stderr", event.value
            else:
                self._released, self.status = True, ExitStatus(**vars(event.value))

    async def write(self, data: str | bytes) -> None:
        await self._link.wait("programs.write_input", self._live_number(), _bytes(data))

    def close_input(self) -> None:
        self._link.call("programs.close_input", self._live_number())

    def kill(self, signal: str = "SIGTERM") -> None:
        """Signals its whole process group, unless it has ended."""
        if not self._released:
            self._link.call("programs.kill", self._number, signal)

    def _live_number(self) -> int:
        # The host may by now have given the number to another.
        if self._released:
            raise Failed("the program has ended", "EPIPE")
        return self._number

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._released:
            self._released = True
            with suppress(HostError):
                self._link.call("programs.release", self._number)

    __del__ = __exit__


class Programs:
    """Needs `exec` for the program's name. No shell is involved, unless the program is one."""

    def __init__(self, link: Link) -> None:
        self._link = link

    async def run(
        self,
        program: str,
        *arguments: AnyPath,
        input: str | bytes = b"",
        **options: Unpack[Options],
    ) -> Output:
        """Runs it to its end. Cancelling kills it."""
        invocation = self._invocation(program, arguments, **options)
        return _output(program, await self._link.wait("programs.run", invocation, _bytes(input)))

    def run_blocking(
        self,
        program: str,
        *arguments: AnyPath,
        input: str | bytes = b"",
        **options: Unpack[Options],
    ) -> Output:
        """As `run`, but holds the whole instance until it returns."""
        invocation = self._invocation(program, arguments, **options)
        return _output(program, self._link.call("programs.run_blocking", invocation, _bytes(input)))

    def spawn(self, program: str, *arguments: AnyPath, **options: Unpack[Options]) -> Child:
        """Starts it, with its input and output streamed."""
        invocation = self._invocation(program, arguments, **options)
        return Child(self._link, self._link.call("programs.spawn", invocation))

    def _invocation(
        self,
        program: str,
        arguments: tuple[AnyPath, ...],
        cwd: AnyPath | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Any:
        words, folder = [os.fspath(word) for word in arguments], cwd and os.fspath(cwd)
        fields = (program, words, folder, list((env or {}).items()), milliseconds(timeout))
        return self._link.make("programs.Invocation", *fields)


def _bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def _output(program: str, raw: Any) -> Output:
    status = ExitStatus(**vars(raw.status))
    return Output(program=program, status=status, stdout=raw.out, stderr=raw.err)
