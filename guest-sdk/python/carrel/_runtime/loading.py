"""Importing the extension, at build time. The interpreter's memory is then saved."""

import ast
import encodings
import importlib
import importlib.util
import linecache
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from carrel import Extension

from . import native, traces

_LIBRARY = "/python"
# Parts of it that need a screen, processes or an installation.
_USELESS = {
    "__pycache__",
    "ensurepip",
    "idlelib",
    "pydoc_data",
    "test",
    "tkinter",
    "turtledemo",
    "venv",
}
# Modules that the standard library imports only when it first needs them.
_LATE = ("_strptime", "_pylong", "copyreg", "difflib", "heapq", "locale", "unicodedata", "warnings")
_ENCODINGS = ("ascii", "cp1252", "idna", "latin_1", "unicode_escape", "utf_8_sig", "utf_16")


def load(entry: str) -> Extension:
    """Imports the main file, and gives its extension."""
    path = Path(traces.PROJECT, entry)
    name = path.parent.name if path.stem == "__init__" else path.stem
    # A file may well be named after a module that is loaded already, such as `token.py`.
    name = name if name.isidentifier() and name not in sys.modules else "_extension"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader, "a .py file always has a loader"
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    found = {value for value in vars(module).values() if isinstance(value, Extension)}
    if len(found) != 1:
        raise TypeError(
            f"{entry} must have one carrel.Extension at its top level, not {len(found)}"
        )
    return found.pop()


def forget_project() -> None:
    """Lets the author's files be imported again, as they are now."""
    for name, module in list(sys.modules.items()):
        if _file_of(module).startswith(traces.PROJECT):
            del sys.modules[name]
    linecache.clearcache()
    importlib.invalidate_caches()


def copy_library(destination: Path) -> None:
    """Copies out what has not been imported of Python's library, which only a build can reach."""
    imported = {_file_of(module) for module in sys.modules.values()}
    for folder, folders, names in os.walk(_LIBRARY):
        folders[:] = [name for name in folders if name not in _USELESS]
        place = destination / os.path.relpath(folder, _LIBRARY)
        place.mkdir(exist_ok=True)
        for path in (Path(folder, name) for name in names if name.endswith(".py")):
            if str(path) not in imported:
                (place / path.name).write_bytes(path.read_bytes())


def _file_of(module: ModuleType) -> str:
    return str(getattr(module, "__dict__", {}).get("__file__"))


def import_ahead() -> None:
    """Imports what functions will, so that no instance has to compile it."""
    for name in _LATE:
        importlib.import_module(name)
    for name in _ENCODINGS:
        encodings.search_function(name)
    seen: set[str] = set()
    while fresh := [(name, module) for name, module in sys.modules.items() if name not in seen]:
        for name, module in fresh:
            seen.add(name)
            for wanted in _imported_by_functions(module):
                try:
                    importlib.import_module(wanted, module.__package__)
                except native.NativeCodeError:
                    if _file_of(module).startswith(traces.PROJECT):
                        raise
                # The function will get the error, if it is ever called.
                except (Exception, SystemExit):
                    continue


def _imported_by_functions(module: ModuleType) -> Iterator[str]:
    path = _file_of(module)
    if not path.startswith((traces.PROJECT, traces.PACKAGES)) or not path.endswith(".py"):
        return
    for function in ast.walk(ast.parse(Path(path).read_bytes())):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            for node in ast.walk(function):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    source = "." * node.level + (node.module or "")
                    yield source
                    prefix = f"{source}." if node.module else source
                    yield from (prefix + alias.name for alias in node.names)
