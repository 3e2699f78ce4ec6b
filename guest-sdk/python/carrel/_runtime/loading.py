"""Importing the extension, at build time. The interpreter's memory is then saved."""

import ast
import encodings
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from carrel import Extension

from . import traces

# Modules that the standard library imports only when it first needs them.
_LATE = ("_strptime", "_pylong", "copyreg", "difflib", "heapq", "locale", "unicodedata", "warnings")
_ENCODINGS = ("ascii", "cp1252", "idna", "latin_1", "unicode_escape", "utf_8_sig", "utf_16")


def load(entry: str) -> Extension:
    """Imports the main file, and gives its extension."""
    traces.keep_sources()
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
    _import_ahead()
    return found.pop()


def _import_ahead() -> None:
    """Imports what functions will, since a running extension has no files to import from."""
    for name in _LATE:
        importlib.import_module(name)
    for name in _ENCODINGS:
        encodings.search_function(name)
    seen: set[str] = set()
    while fresh := [(name, module) for name, module in sys.modules.items() if name not in seen]:
        for name, module in fresh:
            seen.add(name)
            for wanted in _imported_by_functions(module):
                # The function will get the error, if it is ever called.
                with suppress(Exception, SystemExit):
                    importlib.import_module(wanted, module.__package__)


def _imported_by_functions(module: ModuleType) -> Iterator[str]:
    path = str(getattr(module, "__dict__", {}).get("__file__"))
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
