"""A client for `carrel serve`, which runs extensions in a sandbox."""

from . import shapes
from ._error import CarrelError
from ._extension import Extension
from ._generated.agent import Agent
from ._host import Configured, Host
from ._session import Session
from ._turn import QueuedTurn, Turn

__all__ = [
    "Agent",
    "CarrelError",
    "Configured",
    "Extension",
    "Host",
    "QueuedTurn",
    "Session",
    "Turn",
    "shapes",
]
