"""Dependencies' native code, which the build has left out."""

import importlib
import sys


class NativeCodeError(ImportError):
    """A package that has a way round its native code takes this as it would any `ImportError`."""


class _Finder:
    def __init__(self, packages: dict[str, str]) -> None:
        self._packages = packages

    def find_spec(self, name: str, *_: object) -> None:
        if package := self._packages.get(name):
            message = (
                f"the dependency {package} needs native code ({name}), which an extension cannot "
                "run; use a package that is pure Python in its place"
            )
            raise NativeCodeError(message, name=name)


def refuse(listing: str) -> None:
    """Fails if a package cannot be imported without its native modules, each on a line of `listing`."""
    lines = (line.rpartition(" ") for line in listing.splitlines())
    packages = {module: package for package, _, module in lines}
    # Last, since some packages have the same module in Python too.
    sys.meta_path.append(_Finder(packages))
    for top in sorted({module.partition(".")[0] for module in packages if "." in module}):
        importlib.import_module(top)
