"""Keeps Python's own ways to the machine from answering as if there were nothing there."""

import builtins
import functools
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from componentize_py_types import Err
from wit_world.imports import environment, log

from . import traces
from .imports import Instance

# Modules that look at files and variables only for whoever called them.
_GO_BETWEENS = {"carrel", "collections", "genericpath", "glob", "os", "pathlib", "posixpath"}
_FILE_FUNCTIONS = ("access", "listdir", "lstat", "open", "scandir", "stat")

_read_too_early: set[str] = set()


def _is_running() -> bool:
    return hasattr(Instance, "context")


def _is_the_authors() -> bool:
    """The standard library also looks for itself: for sources to quote, or for `NO_COLOR`."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _GO_BETWEENS:
        frame = frame.f_back
    return frame.f_code.co_filename.startswith((traces.PROJECT, traces.PACKAGES))


class _Variables(dict[bytes, bytes]):
    """What `os.environ` holds. One that is denied reads as unset, and the host tells the user."""

    def __missing__(self, key: bytes) -> bytes:
        name = key.decode(errors="replace")
        if _is_running() and _is_the_authors():
            with suppress(Err):
                if (value := environment.get_variable(Instance.context, name)) is not None:
                    return self.setdefault(key, value.encode())
        elif not _is_running() and _is_the_authors():
            _read_too_early.add(name)
        raise KeyError(key)

    def __iter__(self) -> Iterator[bytes]:
        if _is_running() and _is_the_authors():
            with suppress(Err):
                for name, value in environment.get_variables(Instance.context):
                    self.setdefault(name.encode(), value.encode())
        return super().__iter__()


def _reporting(function: Callable[..., Any]) -> Callable[..., Any]:
    message = "Python's `open`, `os` and `pathlib` see no files in an extension; use ctx.files"

    @functools.wraps(function)
    def report_and_call(*arguments: Any, **options: Any) -> Any:
        is_descriptor = arguments and isinstance(arguments[0], int)
        if _is_running() and not is_descriptor and _is_the_authors():
            traces.report_unsupported(message)
        return function(*arguments, **options)

    return report_and_call


def install() -> None:
    vars(os.environ)["_data"] = _Variables(vars(os.environ)["_data"])
    for name in _FILE_FUNCTIONS:
        setattr(os, name, _reporting(getattr(os, name)))
    vars(builtins)["open"] = vars(io)["open"] = _reporting(open)


def report_early_reads() -> None:
    if _read_too_early:
        names = ", ".join(sorted(_read_too_early))
        message = f"top-level code ran when the extension was built, and so found no {names}"
        with suppress(Err):
            log.report_ignored(Instance.context, message)
