"""Describing exceptions in the author's terms."""

import linecache
import re
import traceback
from contextlib import suppress
from pathlib import Path

from componentize_py_types import Err
from wit_world.imports import log

from .imports import Instance

# Where the build mounts the SDK, the author's files and their dependencies.
SDK, PROJECT, PACKAGES = "/0/", "/1/", "/3/"

_HIDDEN = (SDK, "/world/", "/bundled/", "/python/asyncio/", "<frozen importlib")
# What a running extension can do about errors that mean something else here.
_ADVICE: dict[type, str] = {
    ModuleNotFoundError: "; import it at the top of a file, so that it is built in",
    FileNotFoundError: "; `open` and `pathlib` see no files here, so use ctx.files",
}


def keep_sources() -> None:
    """Reads the author's files into memory, since a running extension cannot open them."""
    for path in Path(PROJECT).rglob("*.py"):
        with suppress(SyntaxError, UnicodeError):
            lines = linecache.getlines(str(path))
            # An entry without a time is never checked against the disk.
            linecache.cache[str(path)] = (0, None, lines, str(path))


def message(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    if hasattr(Instance, "context"):
        text += _ADVICE.get(type(error), "")
    return printable(f"{type(error).__name__}: {text}" if text else type(error).__name__)


def trace(error: BaseException) -> str:
    """The traceback, without the SDK's own frames, and with paths as the author knows them."""
    summary = traceback.TracebackException.from_exception(error)
    pending = [summary]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(_HIDDEN)]
        pending += filter(None, [part.__cause__, part.__context__, *(part.exceptions or ())])
    text = "".join(summary.format()).rstrip()
    return printable(re.sub(f'(?<=File ")({PROJECT}|{PACKAGES})', "", text))


def report(what: str, error: BaseException | None) -> None:
    """Tells the host of an error that no call can return. A stale instance has nobody to tell."""
    what = what.replace(f" at {PROJECT}", " at ")
    text = f"{message(error)} ({what})" if error else what
    with suppress(Err):
        log.report_error(Instance.context, printable(text), trace(error) if error else None)


def report_unsupported(message: str) -> None:
    """Tells the user, whatever the extension does with its error. In a build there is no user."""
    if hasattr(Instance, "context"):
        with suppress(Err):
            log.report_unsupported(Instance.context, message)


def printable(text: str) -> str:
    """A lone surrogate is not UTF-8, and would trap on its way to the host."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
