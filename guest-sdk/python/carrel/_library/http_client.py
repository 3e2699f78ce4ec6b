"""`http.client`, and so `urllib`, over the host's HTTP."""

import io
import math
import sys
from contextlib import suppress
from http import HTTPStatus
from types import ModuleType
from typing import Any

from carrel.errors import HostError

from . import host


class Body(io.RawIOBase):
    """A response's body, after some bytes that come before it."""

    def __init__(self, number: int, start: bytes = b"") -> None:
        self._number: int | None = number
        self._rest = memoryview(start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest and self._number is not None:
            piece = host.call("blocking_http.read_body", self._number)
            self._number = None if piece is None else self._number
            self._rest = memoryview(piece or b"")
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count

    def close(self) -> None:
        number, self._number = self._number, None
        if number is not None:
            with suppress(OSError, HostError):
                host.call("http.close_body", number)
        super().close()


def request(
    method: str, url: str, headers: list[tuple[str, str]], body: bytes, timeout: object
) -> Any:
    """The host takes `Host` from the URL. Its timeout covers the whole exchange."""
    headers = [(name, value) for name, value in headers if name.lower() != "host"]
    milliseconds = math.ceil(timeout * 1000) if isinstance(timeout, int | float) else None
    return host.link().make("http.Request", method, url, headers, body, False, milliseconds)


class _Socket:
    """Takes a request as `http.client` writes it, and gives the response as a server would."""

    def __init__(self, origin: str, timeout: object) -> None:
        self._origin, self._timeout = origin, timeout
        self._written = io.BytesIO()

    def sendall(self, data: bytes) -> None:
        self._written.write(data)

    def close(self) -> None:
        self._written = io.BytesIO()

    def makefile(self, _mode: str) -> io.BufferedReader:
        written = io.BytesIO(self._written.getvalue())
        method, target, _ = written.readline().decode().split(" ")
        headers = sys.modules["http.client"].parse_headers(written)
        is_chunked = headers.get("transfer-encoding") == "chunked"
        body = _unchunked(written) if is_chunked else written.read()
        # One that was meant for a proxy has the whole URL. The host chooses the proxy itself.
        url = self._origin + target if target.startswith("/") else target
        sent = request(method, url, headers.items(), body, self._timeout)
        response = host.call("blocking_http.send", sent)

        reason = HTTPStatus(response.status).phrase if response.status in HTTPStatus else ""
        lines = [f"HTTP/1.1 {response.status} {reason}", "connection: close"]
        framing = ("connection", "transfer-encoding")
        lines += (f"{name}: {value}" for name, value in response.headers if name not in framing)
        return io.BufferedReader(Body(response.body, "\r\n".join([*lines, "", ""]).encode()))


def _unchunked(written: io.BytesIO) -> bytes:
    pieces = []
    while size := int(written.readline(), 16):
        pieces.append(written.read(size))
        written.readline()
    return b"".join(pieces)


def adapt(client: ModuleType) -> None:
    def connect(self: Any) -> None:
        name, port = self._tunnel_host or self.host, self._tunnel_port or self.port
        name = f"[{name}]" if ":" in name else name
        scheme = "https" if self.default_port == client.HTTPS_PORT else "http"
        self.sock = _Socket(f"{scheme}://{name}:{port}", self.timeout)

    class HTTPSConnection(client.HTTPConnection):  # type: ignore[misc,name-defined]
        default_port = client.HTTPS_PORT

        def __init__(self, *arguments: Any, context: object = None, **options: Any) -> None:
            super().__init__(*arguments, **options)

    client.HTTPConnection.connect = connect
    vars(client).update(HTTPSConnection=HTTPSConnection, _create_https_context=lambda _: None)
