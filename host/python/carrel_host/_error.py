from typing import Literal

from . import shapes


class CarrelError(Exception):
    """Why the host or a session did not do something. An `Agent` may raise an `unsupported` one."""

    def __init__(
        self,
        kind: shapes.ErrorKind | Literal["exited"],
        message: str,
        failure: shapes.Failure | None = None,
    ) -> None:
        super().__init__(kind, message, failure)
        self.kind = kind
        """One of the protocol's, or `exited` for a server that has gone or would not start."""
        self.message = message
        self.failure = failure
        """What failed, when the kind is `extension`."""

    def __str__(self) -> str:
        return self.message

    def copy(self) -> "CarrelError":
        """For another caller, since each raise adds to an exception's traceback."""
        return CarrelError(self.kind, self.message, self.failure)
