"""The ways in which a request fails."""

from tipstaff.errors import Unavailable


class OutOfReach(Unavailable):
    """The server does not answer, or turns everything away, so further requests are of no use."""


class Rejected(Unavailable):
    """The server answered, but not with what was asked for."""

    def __init__(self, message: str, status: int, *, said: str = "", fix: str = "") -> None:
        super().__init__(message, fix=fix)
        self.status = status
        self.said = said
        """The server's own explanation."""
