"""Payloads and entries that are read part by part."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, overload

from ._base import Link
from ._json import Json, Placed, loads
from .errors import HostError

# A list with more items is scanned by columns. The host's outline leaves out such a list's items.
_LONGEST_SHORT_LIST = 32
# A field is fetched for this many items at once, which makes the cost of the call itself small.
_PAGE = 256

# Members, and the letters that say which were left out. `values.outline` in the WIT has them.
type _Outline = tuple[Any, Any]


class _Source:
    """The host keeps a payload until this is freed. It keeps the history for good."""

    def __init__(self, link: Link, payload: str | None = None) -> None:
        self.link = link
        self.payload = payload

    def __del__(self) -> None:
        if self.payload is not None:
            with suppress(HostError):
                self.link.call("values.release", self.payload)

    def value(self, place: str, kind: str, stored: Json, row: "_Row | None" = None) -> Json:
        if kind == "s":
            return self.link.call("values.read_text", place)
        if kind == "o" or isinstance(stored, dict):
            return LazyObject(self, place, None if stored is None else (stored, {}), row)
        if kind == "l" or isinstance(stored, list):
            return LazyList(self, place, None if stored is None else (stored, "v" * len(stored)))
        return stored


class _Columns:
    """The fields of one list's items. Only the page that was last read of each is kept."""

    def __init__(self, link: Link, place: str) -> None:
        self._link = link
        self._place = place
        self._pages: dict[str, tuple[int, list[Json], str]] = {}

    def field(self, index: int, key: str) -> tuple[str, Json]:
        start, values, kinds = self._pages.get(key, (0, [], ""))
        if not 0 <= index - start < len(kinds):
            start = index - index % _PAGE
            page = f"{self._place}/{start}..{start + _PAGE}"
            values, kinds = loads(self._link.call("values.column", page, key))
            self._pages[key] = (start, values, kinds)
        return kinds[index - start], values[index - start]


type _Row = tuple[_Columns, int]


class _Lazy(Placed):
    def __init__(self, source: _Source, place: str, outline: _Outline | None) -> None:
        self._source = source
        self.place = place
        self._outline = outline

    def _load(self) -> _Outline:
        if self._outline is None:
            members, kinds = loads(self._source.link.call("values.outline", self.place))
            self._outline = (members, kinds)
        return self._outline

    def read(self) -> Json:
        """All of it, as plain `dict`s and `list`s."""
        return loads(self._source.link.call("values.read", self.place))


class LazyObject(_Lazy, Mapping[str, Json]):
    """A read-only mapping whose members stay in the host until they are read.

    In an answer it stands for itself. To change a member, make a `dict`: `{**part, "text": text}`.
    """

    def __init__(
        self, source: _Source, place: str, outline: _Outline | None, row: _Row | None = None
    ) -> None:
        super().__init__(source, place, outline)
        self._row = row

    def __getitem__(self, key: str) -> Json:
        if self._outline is None and self._row and isinstance(key, str):
            kind, stored = self._row[0].field(self._row[1], key)
            if kind == "-":
                raise KeyError(key)
        else:
            members, kinds = self._load()
            kind, stored = kinds.get(key, "v"), members[key]
        step = key.replace("~", "~0").replace("/", "~1")
        return self._source.value(f"{self.place}/{step}", kind, stored)

    def __contains__(self, key: object) -> bool:
        return key in self._load()[0]

    def __iter__(self) -> Iterator[str]:
        members: dict[str, Json] = self._load()[0]
        return iter(members)

    def __len__(self) -> int:
        return len(self._load()[0])


class LazyList(_Lazy, Sequence[Json]):
    """As `LazyObject`, for a list."""

    _columns: _Columns | None = None

    @overload
    def __getitem__(self, index: int) -> Json: ...
    @overload
    def __getitem__(self, index: slice) -> list[Json]: ...
    def __getitem__(self, index: int | slice) -> Json:
        items, kinds = self._load()
        chosen = range(len(items))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        if self._columns is None and len(items) > _LONGEST_SHORT_LIST:
            self._columns = _Columns(self._source.link, self.place)
        row = (self._columns, chosen) if self._columns else None
        return self._source.value(f"{self.place}/{chosen}", kinds[chosen], items[chosen], row)

    def __len__(self) -> int:
        return len(self._load()[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | LazyList) and list(self) == list(other)


def lazy_payload(link: Link, payload: Json) -> LazyObject:
    place, _weight, (members, kinds) = payload
    return LazyObject(_Source(link, place), place, (members, kinds))


def lazy_entries(link: Link, selection: str) -> list[LazyObject]:
    listing = link.call("history.list_entries", link.make(f"history.Selection.{selection}"))
    source = _Source(link)
    columns = _Columns(link, listing.entries)
    return [
        LazyObject(source, f"{listing.entries}/{index}", None, (columns, index))
        for run in listing.runs
        for index in range(run.start, run.end)
    ]
