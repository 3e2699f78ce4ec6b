"""HTTP requests. Unlike `urllib`'s, they let the instance's other calls run meanwhile."""

from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Any, Self

from ._base import Link, milliseconds
from ._json import Json, dumps, loads
from .errors import Failed, HostError


class Response:
    """Its body can be read once. Leaving its `with` block, or dropping it, gives up the rest."""

    def __init__(self, link: Link, raw: Any) -> None:
        self._link = link
        self._body: int | None = raw.body
        self.status: int = raw.status
        self.url: str = raw.url
        """The one that answered, after redirects."""
        self.headers: list[tuple[str, str]] = raw.headers

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)

    def raise_for_status(self) -> Self:
        if self.status >= 400:
            raise Failed(f"{self.url} answered with status {self.status}", "status")
        return self

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """The body, piece by piece."""
        if self._body is None:
            raise ValueError("the body has been read or closed")
        with self:
            while (piece := await self._link.wait("http.read_body", self._body)) is not None:
                yield piece
            self._body = None

    async def read(self) -> bytes:
        return b"".join([piece async for piece in self])

    async def text(self) -> str:
        return (await self.read()).decode("utf-8-sig", errors="replace")

    async def json(self) -> Json:
        return loads(await self.read())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        body, self._body = self._body, None
        if body is not None:
            with suppress(HostError):
                self._link.call("http.close_body", body)

    __del__ = __exit__


class Http:
    """Needs `net` for the host and port of the URL, and of each redirect."""

    def __init__(self, link: Link) -> None:
        self._link = link

    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: str | bytes = b"",
        json: object = None,
        follow_redirects: bool = True,
        timeout: float | None = None,
    ) -> Response:
        """Returns when the headers have come. `timeout` covers the body too."""
        pairs = list((headers or {}).items())
        if json is not None:
            body = dumps(json)
            if all(name.lower() != "content-type" for name, _ in pairs):
                pairs.append(("content-type", "application/json"))
        content = body.encode() if isinstance(body, str) else body
        fields = (method, url, pairs, content, follow_redirects, milliseconds(timeout))
        request = self._link.make("http.Request", *fields)
        return Response(self._link, await self._link.wait("http.send", request))
