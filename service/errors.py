"""Every failure that a user can meet, and what it means to gRPC, HTTP and the shell.

A message is one line that names the cause and the remedy. It never holds a user's text or key.
"""

from typing import NamedTuple


class TolkaError(Exception):
    """A failure with a message fit to show. Raised as itself, it is an internal one."""


class InvalidRequestError(TolkaError):
    """A field is out of range, a language is not served, or input is past a limit."""


class NotFoundError(TolkaError):
    """There is no such model."""


class UnauthenticatedError(TolkaError):
    """The API key is missing or wrong."""


class OverloadedError(TolkaError):
    """The queue is full. No work was done, so the request can be sent again."""


class UnavailableError(TolkaError):
    """The server is starting, stopping or out of reach."""


class DeadlineError(TolkaError):
    """The caller's deadline passed."""


class SetupError(TolkaError):
    """The installation, a bundle, a checkpoint, a device or a port is not fit for use."""


class Status(NamedTuple):
    grpc: str
    http: int
    exit_code: int


STATUSES: dict[type[TolkaError], Status] = {
    TolkaError: Status("INTERNAL", 500, 1),
    InvalidRequestError: Status("INVALID_ARGUMENT", 400, 2),
    NotFoundError: Status("NOT_FOUND", 404, 3),
    SetupError: Status("FAILED_PRECONDITION", 500, 4),
    UnauthenticatedError: Status("UNAUTHENTICATED", 403, 5),
    OverloadedError: Status("RESOURCE_EXHAUSTED", 429, 6),
    UnavailableError: Status("UNAVAILABLE", 503, 7),
    DeadlineError: Status("DEADLINE_EXCEEDED", 504, 8),
}


def status_of(error: BaseException) -> Status:
    return next((STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES), STATUSES[TolkaError])
