"""The working folder and the variables, for Python's own `open`, `pathlib` and `os.environ`."""

import builtins
import functools
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from componentize_py_types import Err
from wit_world.imports import environment, log, wasi

from . import traces
from .imports import Instance

# Modules that look at files and variables only for whoever called them.
_GO_BETWEENS = {"carrel", "collections", "genericpath", "glob", "os", "pathlib", "posixpath"}
_FILE_FUNCTIONS = ("listdir", "lstat", "open", "scandir", "stat")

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


def _noting(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call_and_note(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except FileNotFoundError as error:
            is_packed = str(error.filename).startswith((traces.PROJECT, traces.PACKAGES))
            if not _is_running() and not is_packed and _is_the_authors():
                _read_too_early.add(str(error.filename))
            raise

    return call_and_note


@contextmanager
def noting_early_reads() -> Iterator[None]:
    """A build has none of the session's files, and code that looks for one there may not notice."""
    places = [(os, name) for name in _FILE_FUNCTIONS] + [(builtins, "open"), (io, "open")]
    functions = [getattr(module, name) for module, name in places]
    for (module, name), function in zip(places, functions, strict=True):
        setattr(module, name, _noting(function))
    try:
        yield
    finally:
        for (module, name), function in zip(places, functions, strict=True):
            setattr(module, name, function)


def known_variables() -> dict[str, str]:
    """What `os.environ` holds, without asking the host for more."""
    known = dict.items(vars(os.environ)["_data"])
    return {os.fsdecode(name): os.fsdecode(value) for name, value in known}


def install() -> None:
    vars(os.environ)["_data"] = _Variables(vars(os.environ)["_data"])
    sys.dont_write_bytecode = True


def enter_folder() -> None:
    # Without it, WASI takes relative paths to start at the working folder all the same.
    with suppress(Err):
        os.chdir(wasi.enter_folder(Instance.context))
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile).update(tempdir=None, _name_sequence=None)


def report_early_reads() -> None:
    if _read_too_early:
        names = ", ".join(sorted(_read_too_early))
        message = f"top-level code ran when the extension was built, and so found no {names}"
        with suppress(Err):
            log.report_ignored(Instance.context, message)
