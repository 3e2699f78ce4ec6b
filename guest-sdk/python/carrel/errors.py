"""The ways in which the host refuses. Each is an ordinary exception, and the instance lives on."""


class HostError(Exception):
    """Any refusal."""


class Stale(HostError):
    """The context's epoch has ended, so nothing was done."""

    def __init__(self, held: int, current: int, ended_by: str) -> None:
        super().__init__(f"epoch {held} was ended by {ended_by}; the session is in epoch {current}")
        self.held = held
        self.current = current
        self.ended_by = ended_by


class Denied(HostError):
    """The extension lacks `capability`. `grant` would allow it, and is empty if none could."""

    def __init__(self, message: str, capability: str, grant: str) -> None:
        super().__init__(message)
        self.capability = capability
        self.grant = grant


class Limit(HostError):
    """The quota or rate limit called `name` was reached."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name


class Invalid(HostError):
    """An argument is malformed, or this is not allowed at this moment."""


class Unsupported(HostError):
    """The host or its agent cannot do this."""


class Busy(HostError):
    """Another new, fork or switch is waiting."""


class Failed(HostError):
    """It was allowed and tried, and did not work. `code` is a name such as `ENOENT`."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code
