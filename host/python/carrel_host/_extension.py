"""Loaded extensions, and what it takes to load them again into a new server."""

import asyncio
import weakref
from contextlib import suppress
from dataclasses import dataclass

from . import shapes
from ._connection import Connection


@dataclass(frozen=True, eq=False)
class Extension:
    """Ready to run in any number of sessions. The server drops it when nothing refers to it."""

    name: str
    source: str
    digest: str
    required: bool
    manifest: shapes.Manifest | None
    allow: list[str]
    deny: list[str]
    capabilities: list[shapes.HeldCapability]
    warning: str | None


def not_loaded(extension: str, message: str) -> shapes.Report:
    return {
        "type": "leftOut",
        "extension": extension,
        "event": "activate",
        "kind": "malformed",
        "message": message,
        "trace": None,
    }


class _Origin:
    """How an extension is loaded, and its number in the server where it last was."""

    def __init__(self, params: shapes.Fields, connection: Connection, id: int) -> None:
        self.params = params
        self.connection = connection
        self.id = id
        self.loading = asyncio.Lock()
        self._loop = asyncio.get_running_loop()

    def unload(self) -> None:
        # The collector runs in any thread, and perhaps after the loop has closed.
        with suppress(RuntimeError):
            notify = self.connection.notify
            self._loop.call_soon_threadsafe(notify, "extension/unload", {"extension": self.id})


class Extensions:
    def __init__(self) -> None:
        self._origins = weakref.WeakKeyDictionary[Extension, _Origin]()

    def keep(
        self, connection: Connection, loaded: shapes.LoadedExtension, params: shapes.Fields
    ) -> Extension:
        fields: shapes.Fields = dict(loaded)
        extension = Extension(**{name: fields[name] for name in Extension.__annotations__})
        origin = self._origins[extension] = _Origin(params, connection, loaded["id"])
        weakref.finalize(extension, origin.unload)
        return extension

    async def id_in(self, connection: Connection, extension: Extension) -> int:
        """Its number in this server, into which it is loaded if need be."""
        if extension not in self._origins:
            name = getattr(extension, "name", extension)
            raise TypeError(f"`{name}` is not an extension that this host's `load` has given")
        origin = self._origins[extension]
        async with origin.loading:
            if origin.connection is not connection:
                origin.id = (await connection.request("extension/load", origin.params))["id"]
                origin.connection = connection
            return origin.id
