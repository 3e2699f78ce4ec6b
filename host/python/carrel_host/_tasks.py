"""Ways to wait that asyncio lacks."""

import asyncio
from collections.abc import Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")
Resource = TypeVar("Resource", bound=AbstractAsyncContextManager[Any, None])


def ignore_failure(done: asyncio.Future[Any]) -> None:
    """Spares asyncio's warning about a failure that nobody waits for any more."""
    if not done.cancelled():
        done.exception()


async def outlasting(future: asyncio.Future[Value]) -> Value:
    """As `asyncio.shield`, which in later Pythons logs a failure that its caller has left."""
    await asyncio.wait([future])
    return future.result()


class SharedWork(Generic[Value]):
    """Runs once for all who wait at the same time, and goes on if they are cancelled."""

    def __init__(self, work: Callable[[], Coroutine[Any, Any, Value]]) -> None:
        self._work = work
        self._task: asyncio.Task[Value] | None = None

    async def join(self) -> Value:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
            self._task.add_done_callback(ignore_failure)
        return await outlasting(self._task)

    async def settled(self) -> None:
        if self._task:
            await asyncio.wait([self._task])


class Opening(Coroutine[Any, Any, Resource]):
    """Await it and close the result yourself, or use it in `async with`."""

    def __init__(self, opening: Coroutine[Any, Any, Resource]) -> None:
        self._opening = opening

    async def __aenter__(self) -> Resource:
        self._resource = await self._opening
        return self._resource

    async def __aexit__(self, *_: object) -> None:
        await self._resource.__aexit__(None, None, None)

    def __await__(self) -> Generator[Any, None, Resource]:
        return self._opening.__await__()

    def send(self, value: Any) -> Any:
        return self._opening.send(value)

    def throw(self, *error: Any) -> Any:
        return self._opening.throw(*error)

    def close(self) -> None:
        self._opening.close()
