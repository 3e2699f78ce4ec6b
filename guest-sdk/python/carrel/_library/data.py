"""Modules that would look for their tables among the machine's files, which takes a grant."""

from types import ModuleType


def adapt(module: ModuleType) -> None:
    if module.__name__ == "zoneinfo":
        # The build packs them there.
        module.reset_tzpath(["/python/zones"])
    else:
        module.knownfiles.clear()
