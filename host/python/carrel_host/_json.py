"""Messages as bytes."""

import json
import re
from typing import Any

from ._error import CarrelError

_TOKEN = re.compile(r'[\[\]{}]|"[^"\\]*+(?:\\.[^"\\]*+)*+"|[^\s,:\[\]{}"]+')
# The lowest that Python's limit on an integer's digits can be set.
_MOST_DIGITS = 640


def encode(message: object) -> bytes:
    try:
        text = json.dumps(message, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise CarrelError("invalid", f"a message to Carrel must be plain JSON: {error}") from error
    # Half of a surrogate pair is all that UTF-8 refuses, and Python escapes it as JSON does.
    return text.encode("utf-8", "backslashreplace")


def decode(line: bytes) -> Any:
    text = line.decode()
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        raise
    except (RecursionError, ValueError):
        return _decode_without_limits(text)


def _decode_without_limits(text: str) -> Any:
    """`json` refuses deep nesting and long integers. An extension can send either, and that must
    not end the connection that every session shares.
    """
    open_values: list[list[Any]] = [[]]
    for match in _TOKEN.finditer(text):
        token = match[0]
        value: Any
        if token in ("[", "{"):
            open_values.append([])
            continue
        if token == "]":
            value = open_values.pop()
        elif token == "}":
            items = open_values.pop()
            value = dict(zip(items[::2], items[1::2], strict=True))
        else:
            value = json.loads(token, parse_int=float if len(token) > _MOST_DIGITS else None)
        open_values[-1].append(value)
    return open_values[0][0]
