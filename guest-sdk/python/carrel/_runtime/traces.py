"""Describing exceptions in the author's terms."""

import re
import traceback
from contextlib import suppress
from types import FrameType

from componentize_py_types import Err
from wit_world.imports import log, types, wasi

from .imports import Instance

# Where the build mounts the SDK, the author's files and their dependencies.
SDK, PROJECT, PACKAGES = "/0/", "/1/", "/3/"

_HIDDEN = (SDK, "/world/", "/bundled/", "/python/asyncio/", "<frozen importlib")


def message(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    if isinstance(error, PermissionError) and hasattr(Instance, "context"):
        with suppress(Err):
            refusal = wasi.take_refusal(Instance.context)
            text += f"; {refusal.value.message}" if isinstance(refusal, types.Error_Denied) else ""
    return printable(f"{type(error).__name__}: {text}" if text else type(error).__name__)


def trace(error: BaseException) -> str:
    """The traceback, without the SDK's own frames, and with paths as the author knows them."""
    summary = traceback.TracebackException.from_exception(error)
    pending = [summary]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(_HIDDEN)]
        pending += filter(None, [part.__cause__, part.__context__, *(part.exceptions or ())])
    return _in_authors_terms("".join(summary.format()))


def position(frame: FrameType) -> str:
    """The calls that lead to `frame`, as in a traceback."""
    frames = traceback.extract_stack(frame)
    kept = [frame for frame in frames if not frame.filename.startswith(_HIDDEN)]
    return _in_authors_terms("".join(traceback.format_list(kept)))


def _in_authors_terms(text: str) -> str:
    text = text.rstrip()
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
