"""httpx, over the host's HTTP. The host does the TLS and chooses the proxy."""

import io
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

from carrel.http import Response

from . import host
from .http_client import Body, request


def adapt(httpx: Any) -> None:
    @contextmanager
    def as_transport_error() -> Iterator[None]:
        try:
            with host.as_os_error():
                yield
        except TimeoutError as error:
            raise httpx.ReadTimeout(str(error)) from error
        except OSError as error:
            raise httpx.ConnectError(str(error)) from error

    def translated(given: Any, body: bytes) -> Any:
        # httpx limits each step, and the host the whole. A limit for reading alone must not cut off
        # a long download, so only the host's own applies.
        url = str(given.url.copy_with(userinfo=b""))
        return request(given.method, url, given.headers.multi_items(), body, None)

    class Stream(httpx.SyncByteStream):  # type: ignore[misc]
        def __init__(self, number: int) -> None:
            self._body = Body(number)

        def __iter__(self) -> Iterator[bytes]:
            with as_transport_error():
                while piece := self._body.read(io.DEFAULT_BUFFER_SIZE):
                    yield piece

        def close(self) -> None:
            self._body.close()

    class AsyncStream(httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, response: Response) -> None:
            self._response = response

        async def __aiter__(self) -> AsyncIterator[bytes]:
            with as_transport_error():
                async for piece in self._response:
                    yield piece

        async def aclose(self) -> None:
            self._response.__exit__()

    def send(_: object, given: Any) -> Any:
        with as_transport_error():
            raw = host.call("blocking_http.send", translated(given, given.read()))
        return httpx.Response(raw.status, headers=_encoded(raw), stream=Stream(raw.body))

    async def send_async(_: object, given: Any) -> Any:
        link = host.link()
        with as_transport_error():
            raw = await link.wait("http.send", translated(given, await given.aread()))
        stream = AsyncStream(Response(link, raw))
        return httpx.Response(raw.status, headers=_encoded(raw), stream=stream)

    # Their own methods for opening and closing manage a pool of connections.
    for name, method, handler in [
        ("HTTPTransport", "handle_request", send),
        ("AsyncHTTPTransport", "handle_async_request", send_async),
    ]:
        transport = getattr(httpx, name)
        for own in ("close", "aclose", "__enter__", "__exit__", "__aenter__", "__aexit__"):
            if own in vars(transport):
                delattr(transport, own)
        transport.__init__ = lambda *_, **__: None
        setattr(transport, method, handler)
    # It would look for a proxy among the variables.
    httpx._client.get_environment_proxies = dict


def _encoded(raw: Any) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode()) for name, value in raw.headers]
