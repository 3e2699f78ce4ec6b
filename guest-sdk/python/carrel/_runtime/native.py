"""Dependencies' native code, which the build has left out."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder


class NativeCodeError(ImportError):
    """A package that has a way round its native code takes this as it would any `ImportError`."""


class _Finder:
    def __init__(self, packages: dict[str, str]) -> None:
        self._packages = packages

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> None:
        package = self._packages.get(name)
        # Some packages have the same module in Python too, and some a folder of stubs by its name.
        if package and not getattr(PathFinder.find_spec(name, path), "origin", None):
            message = (
                f"the dependency {package} needs native code ({name}), which an extension cannot "
                "run; use a package that is pure Python in its place"
            )
            raise NativeCodeError(message, name=name)


def refuse(listing: str) -> None:
    """Fails if a package cannot be imported without the native modules that `listing` has."""
    lines = (line.rpartition(" ") for line in listing.splitlines())
    packages = {module: package for package, _, module in lines}
    sys.meta_path.insert(0, _Finder(packages))
    for top in sorted({module.partition(".")[0] for module in packages if "." in module}):
        importlib.import_module(top)
