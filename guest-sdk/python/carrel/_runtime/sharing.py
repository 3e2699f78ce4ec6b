"""Arranging the saved memory so that instances can go on sharing it.

An instance gets its own copy of each page that it writes to. Left alone, Python writes all over:
to the reference count of whatever it reads, to each object that a collection visits, and into the
gaps that importing left between live objects.
"""

import array
import gc
from types import CodeType

# The sizes of the gaps to fill, largest first. A larger gap is filled piece by piece.
_GAPS = (4096, 1024, *range(512, 0, -8))

_kept: list[object] = []


def prepare() -> bytes:
    """Gives the addresses of the objects that the build should make immortal, as 32-bit words."""
    gc.collect()
    _keep_everything()
    return array.array("I", map(id, _kept)).tobytes()


def finish() -> None:
    """Fills the gaps, so that an instance's own objects lie together, above all others."""
    top = max(map(id, _kept))
    # This also empties the interpreter's lists of spare objects, which are gaps too.
    gc.collect()
    filling: object = None
    for size in _GAPS:
        while id(filler := bytes(size)) < top:
            filling = (filling, filler)
    while id(filling := (filling,)) < top:
        pass
    _kept.append(filling)
    gc.freeze()


def _keep_everything() -> None:
    # A bit for every eight bytes. A set would add megabytes to the saved memory.
    seen = bytearray()
    pending = gc.get_objects()
    while pending:
        each = pending.pop()
        index, bit = id(each) >> 6, 1 << (id(each) >> 3 & 7)
        seen += bytes(max(index + 1 - len(seen), 0))
        if seen[index] & bit or each is _kept:
            continue
        seen[index] |= bit
        _kept.append(each)
        pending += gc.get_referents(each)
        # The collector has no need to know of these.
        if type(each) is dict:
            pending += each
        elif type(each) is CodeType:
            pending += (each.co_consts, each.co_names, each.co_name, each.co_qualname)
