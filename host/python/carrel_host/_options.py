"""Keyword arguments, as the protocol's parameters."""

import copy
import os
from collections.abc import Mapping
from typing import TypeAlias

from ._generated.methods import WIRE_NAMES
from .shapes import Fields

StrPath: TypeAlias = str | os.PathLike[str]


def to_params(options: Mapping[str, object], shape: type) -> Fields:
    """Gives a copy, since it may be sent again to another server."""
    for keyword in options:
        if keyword not in shape.__annotations__:
            known = ", ".join(shape.__annotations__)
            raise TypeError(f"there is no option `{keyword}`; the options include {known}")
    return {WIRE_NAMES.get(name, name): copy.deepcopy(value) for name, value in options.items()}
