"""Calling the host from a library, whose callers expect an `OSError`."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from carrel import errors
from carrel._runtime import calls
from carrel._runtime.imports import Instance
from carrel._runtime.link import HostLink


def link() -> HostLink:
    call = calls.current()
    if call is None:
        raise errors.Unsupported(
            "top-level code runs when the extension is built, and cannot start programs or make "
            "requests; do that in a handler or in `on_activate`"
        )
    return HostLink(Instance.context, call)


@contextmanager
def as_os_error() -> Iterator[None]:
    try:
        yield
    except errors.Denied as denied:
        raise PermissionError(errno.EACCES, str(denied)) from None
    except errors.Failed as failed:
        raise OSError(getattr(errno, failed.code, errno.EIO), str(failed)) from None


def call(function: str, *arguments: Any) -> Any:
    with as_os_error():
        return link().call(function, *arguments)
