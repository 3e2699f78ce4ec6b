"""`subprocess`, over the host's programs. `run` and the rest are built on `Popen`."""

import io
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from types import GenericAlias, ModuleType
from typing import Any, Self

from carrel._runtime import machine
from carrel.errors import HostError, Unsupported

from . import host

# Small enough for a pipe to take while its reader is busy writing.
_PIECE = 16 * 1024
# Well within the limit on how long one import may hold the instance.
_LONGEST_WAIT_MS = 1000
_OUT, _ERR = "ChildEvent_Out", "ChildEvent_Err"
# They change nothing that the program could notice here.
_IGNORED = {"bufsize", "close_fds", "pipesize", "restore_signals", "start_new_session"}


class _Output(io.RawIOBase):
    def __init__(self, process: "Popen") -> None:
        self._process = process
        self.unread = bytearray()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self.unread and self._process.returncode is None:
            self._process._take_event(_LONGEST_WAIT_MS)
        count = min(len(buffer), len(self.unread))
        buffer[:count] = self.unread[:count]
        del self.unread[:count]
        return count


class _Input(io.RawIOBase):
    def __init__(self, process: "Popen") -> None:
        self._process = process

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self._process.poll() is not None:
            raise BrokenPipeError("the program has ended")
        host.call("blocking_programs.write_input", self._process._child, bytes(data[:_PIECE]))
        return min(len(data), _PIECE)

    def close(self) -> None:
        if not self.closed and self._process.returncode is None:
            with suppress(OSError, HostError):
                host.call("programs.close_input", self._process._child)
        super().close()


class Popen:
    """Waiting for it holds the whole instance. `ctx.programs` does not."""

    __class_getitem__: Any = classmethod(GenericAlias)
    returncode: int | None = None
    _child: int | None = None

    def __init__(
        self,
        args: Any,
        *,
        executable: Any = None,
        stdin: Any = None,
        stdout: Any = None,
        stderr: Any = None,
        shell: bool = False,
        cwd: Any = None,
        env: Mapping[str, str] | None = None,
        text: bool | None = None,
        universal_newlines: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        **others: object,
    ) -> None:
        if asked := [name for name, value in others.items() if value and name not in _IGNORED]:
            raise Unsupported(f"subprocess has no `{asked[0]}` in an extension")
        self.args = args
        words = [args] if isinstance(args, str | bytes | os.PathLike) else args
        words = [*(["sh", "-c"] if shell else []), *map(os.fsdecode, words)]
        variables = list((machine.known_variables() if env is None else env).items())
        folder = os.path.abspath(cwd or ".")
        fields = (os.fsdecode(executable or words[0]), words[1:], folder, variables, None)
        self._child = host.call("programs.spawn", host.link().make("programs.Invocation", *fields))

        is_text = text or universal_newlines or encoding or errors
        self._codec = (encoding or "utf-8", errors or "strict") if is_text else None
        self._sinks: dict[str, Any] = {}
        self.stdout = self._route(_OUT, stdout, sys.stdout)
        self.stderr = self._route(_ERR, stderr, sys.stderr)
        self.stdin: Any = self._wrapped(io.BufferedWriter(_Input(self)))
        if stdin != subprocess.PIPE:
            self._finish_input(stdin.read() if hasattr(stdin, "read") else None)
            self.stdin = None

    def _wrapped(self, stream: Any) -> Any:
        return io.TextIOWrapper(stream, *self._codec, write_through=True) if self._codec else stream

    def _route(self, kind: str, wanted: Any, inherited: Any) -> Any:
        if wanted == subprocess.PIPE:
            output = _Output(self)
            self._sinks[kind] = output.unread.extend
            return self._wrapped(io.BufferedReader(output))
        if wanted == subprocess.STDOUT:
            self._sinks[kind] = self._sinks[_OUT]
        elif wanted == subprocess.DEVNULL:
            self._sinks[kind] = lambda _: None
        else:
            file = inherited if wanted is None else wanted
            number = file if isinstance(file, int) else file.fileno()
            self._sinks[kind] = lambda data: _write_all(number, data)
        return None

    def _finish_input(self, data: Any) -> None:
        with suppress(BrokenPipeError), self.stdin:
            if data:
                is_text = isinstance(data, str)
                encoded = data.encode(*self._codec or ()) if is_text else data
                getattr(self.stdin, "buffer", self.stdin).write(encoded)

    def _take_event(self, milliseconds: int) -> bool:
        event = host.call("blocking_programs.next_event", self._child, milliseconds)
        if event is None:
            return False
        if sink := self._sinks.get(type(event).__name__):
            sink(event.value)
        else:
            code = event.value.code
            self.returncode = -_SIGNALS.get(event.value.signal, 1) if code is None else code
        return True

    def poll(self) -> int | None:
        while self.returncode is None and self._take_event(0):
            pass
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        began = time.monotonic()
        while self.returncode is None:
            left = (
                _LONGEST_WAIT_MS if timeout is None else (began + timeout - time.monotonic()) * 1000
            )
            if timeout is not None and left < 0:
                raise subprocess.TimeoutExpired(self.args, timeout)
            self._take_event(int(min(left + 1, _LONGEST_WAIT_MS)))
        return self.returncode

    def communicate(self, input: Any = None, timeout: float | None = None) -> tuple[Any, Any]:
        if self.stdin and not self.stdin.closed:
            self._finish_input(input)
        self.wait(timeout)
        return self.stdout and self.stdout.read(), self.stderr and self.stderr.read()

    def send_signal(self, number: int) -> None:
        self._signal(signal.Signals(number).name)

    def terminate(self) -> None:
        self._signal("SIGTERM")

    def kill(self) -> None:
        self._signal("SIGKILL")

    def _signal(self, name: str) -> None:
        if self.returncode is None:
            host.call("programs.kill", self._child, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.stdin and not self.stdin.closed:
            self._finish_input(None)
        self.wait()


# The numbers that Linux and macOS agree on.
_SIGNALS = {"SIGINT": 2, "SIGQUIT": 3, "SIGABRT": 6, "SIGKILL": 9, "SIGSEGV": 11}
_SIGNALS |= {"SIGPIPE": 13, "SIGALRM": 14, "SIGTERM": 15}


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def adapt(module: ModuleType) -> None:
    vars(module)["Popen"] = Popen
