"""What the libraries that start programs or speak HTTP need here, applied as each is imported.

WASI has no processes, and this Python has no `ssl`. So those parts go through the host.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

# Each module, and the one of this package whose `adapt` is given it.
_ADAPTERS = {
    "http.client": "http_client",
    "httpx": "httpx_transport",
    "mimetypes": "data",
    "subprocess": "processes",
    "zoneinfo": "data",
}


def _adapt(module: ModuleType) -> None:
    importlib.import_module(f"{__name__}.{_ADAPTERS[module.__name__]}").adapt(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _ADAPTERS else None
        if spec and spec.loader:
            run = spec.loader.exec_module

            def run_and_adapt(module: ModuleType) -> None:
                run(module)
                _adapt(module)

            vars(spec.loader)["exec_module"] = run_and_adapt
        return spec


def install() -> None:
    imported = [sys.modules[name] for name in _ADAPTERS if name in sys.modules]
    sys.meta_path.insert(0, _Finder())
    for module in imported:
        _adapt(module)
