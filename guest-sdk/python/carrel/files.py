"""Files. Python's own `open` and `pathlib` see none; use `ctx.files`."""

import os
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from ._base import Link
from .errors import Failed

type AnyPath = str | os.PathLike[str]

EMBEDDED = PurePosixPath("/.carrel/embedded")
"""What the project's `embedded` folder held when it was built."""
STORAGE = PurePosixPath("/.carrel/storage")
"""The extension's private folder, which its instances in all sessions share."""


@dataclass(frozen=True, kw_only=True)
class Metadata:
    kind: str
    """`file`, `directory`, `symlink` or `other`."""
    size: int
    mode: int
    modified: float
    """Seconds since 1970, as are the next two."""
    accessed: float
    created: float


@dataclass(frozen=True, kw_only=True)
class DirEntry:
    name: str
    kind: str


class Files:
    """Needs `fs.read` or `fs.write` for the path. A relative one starts at the working folder.

    Each method holds the whole instance until it returns. What the system refuses is raised as
    `Failed`, with a code such as `ENOENT`.
    """

    def __init__(self, link: Link) -> None:
        self._link = link

    def _call(self, function: str, path: AnyPath, *arguments: object) -> Any:
        return self._link.call(f"files.{function}", os.fspath(path), *arguments)

    def read_bytes(self, path: AnyPath, *, offset: int = 0, length: int | None = None) -> bytes:
        return bytes(self._call("read", path, offset, length))

    def read_text(self, path: AnyPath, encoding: str = "utf-8-sig") -> str:
        """Drops a byte order mark, and reads each line ending as `\\n`."""
        return self.read_bytes(path).decode(encoding).replace("\r\n", "\n")

    def exists(self, path: AnyPath) -> bool:
        try:
            self.stat(path)
        except Failed as error:
            if error.code in ("ENOENT", "ENOTDIR"):
                return False
            raise
        return True

    def stat(self, path: AnyPath, *, follow_links: bool = True) -> Metadata:
        raw = self._call("stat", path, follow_links)
        return Metadata(
            kind=raw.kind.name.lower(),
            size=raw.size,
            mode=raw.mode,
            modified=raw.modified_ms / 1000,
            accessed=raw.accessed_ms / 1000,
            created=raw.created_ms / 1000,
        )

    def read_dir(self, path: AnyPath) -> list[DirEntry]:
        """Sorted by name."""
        entries = self._call("read_directory", path)
        return [DirEntry(name=entry.name, kind=entry.kind.name.lower()) for entry in entries]

    def resolve(self, path: AnyPath) -> str:
        """The absolute path with every link resolved."""
        return str(self._call("real_path", path))

    def read_link(self, path: AnyPath) -> str:
        return str(self._call("read_link", path))

    def write(self, path: AnyPath, data: str | bytes) -> None:
        """Replaces the content in one step. If it fails, the old content stays."""
        self._write(path, data, "Replace")

    def append(self, path: AnyPath, data: str | bytes) -> None:
        self._write(path, data, "Append")

    def create_new(self, path: AnyPath, data: str | bytes) -> None:
        """Fails with `EEXIST` if the file exists."""
        self._write(path, data, "CreateNew")

    def write_at(self, path: AnyPath, offset: int, data: str | bytes) -> None:
        self._write(path, data, "At", offset)

    def _write(self, path: AnyPath, data: str | bytes, mode: str, *fields: int) -> None:
        content = data.encode() if isinstance(data, str) else data
        self._call("write", path, content, self._link.make(f"files.WriteMode_{mode}", *fields))

    def truncate(self, path: AnyPath, length: int) -> None:
        self._call("truncate", path, length)

    def set_mode(self, path: AnyPath, mode: int) -> None:
        self._call("set_mode", path, mode & 0o7777)

    def create_dir(self, path: AnyPath, *, recursive: bool = False) -> None:
        self._call("create_directory", path, recursive)

    def remove_file(self, path: AnyPath) -> None:
        self._call("remove_file", path)

    def remove_dir(self, path: AnyPath, *, recursive: bool = False) -> None:
        self._call("remove_directory", path, recursive)

    def rename(self, source: AnyPath, destination: AnyPath) -> None:
        self._call("rename", source, os.fspath(destination))
