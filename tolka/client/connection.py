"""What the two clients share: how to reach a server, what its failures mean, and when to try again."""

import os
import random
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import grpc

from tolka.protos.wire import REQUEST_ID_HEADER
from tolka.service.errors import (
    STATUSES,
    DeadlineError,
    InvalidRequestError,
    OverloadedError,
    SetupError,
    TolkaError,
    UnavailableError,
)

DEFAULT_ADDRESS = "127.0.0.1:50051"
CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),  # explanations are large
    ("grpc.lb_policy_name", "round_robin"),  # a name with several addresses is several replicas
    ("grpc.initial_reconnect_backoff_ms", 100),  # the default second would outlast the first retries
    ("grpc.max_reconnect_backoff_ms", 2000),
)

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5.0
_FOR_EVER_SECONDS = 1e9  # gRPC takes a far longer timeout for one that has passed
_ERRORS = {status.grpc: kind for kind, status in STATUSES.items()}

FilePath = str | os.PathLike[str]


class ConnectionOptions(TypedDict, total=False):
    """The keyword arguments of `Client` and `AsyncClient`. `Connection` has their defaults."""

    api_key: str | None
    timeout: float | None
    retries: int
    tls: bool
    tls_ca: FilePath | None
    tls_cert: FilePath | None
    tls_key: FilePath | None


@dataclass(frozen=True)
class Connection:
    address: str
    api_key: str | None = field(default=None, repr=False)
    timeout: float | None = 300.0  # seconds for a call, retries included, unless the call names its own
    retries: int = 5
    tls: bool = False  # with the system's authorities; any of the files below also turns it on
    tls_ca: FilePath | None = None
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None

    def __post_init__(self) -> None:
        if self.address.startswith(("http://", "https://")):
            raise InvalidRequestError(f"Give the server as HOST:PORT with its gRPC port, such as {DEFAULT_ADDRESS}.")
        if self.api_key and not (self.api_key.isascii() and self.api_key.isprintable()):
            raise InvalidRequestError("An API key must be printable ASCII. Check it for a stray line end.")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise InvalidRequestError("A client certificate needs both its certificate file and its key file.")

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self.api_key}"),) if self.api_key else ()

    def credentials(self) -> grpc.ChannelCredentials | None:
        files = (self.tls_ca, self.tls_key, self.tls_cert)
        if not self.tls and not any(files):
            return None
        try:
            return grpc.ssl_channel_credentials(*(Path(file).read_bytes() if file else None for file in files))
        except OSError as error:
            raise SetupError(f"Cannot read {error.filename} for TLS: {error.strerror}. Check its path.") from error


class Attempts:
    """One call's deadline and retries. Translating changes nothing on a server, so a repeat is always harmless."""

    def __init__(self, connection: Connection, timeout: float | None) -> None:
        self._connection = connection
        seconds = connection.timeout if timeout is None else timeout
        self._deadline = None if seconds is None or seconds > _FOR_EVER_SECONDS else time.monotonic() + seconds
        self._failures = 0

    @property
    def seconds_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def pause_after(self, failure: grpc.RpcError, *, repeatable: bool = True) -> float:
        """How long to wait before the next attempt. Raises the failure, as a `TolkaError`, if there is to be none."""
        error = self._as_tolka_error(failure)
        longest = min(_FIRST_PAUSE_SECONDS * 2**self._failures, _LONGEST_PAUSE_SECONDS)
        pause = random.uniform(longest / 2, longest)  # so that callers refused together do not return together
        self._failures += 1
        left = self.seconds_left
        may_pass = repeatable and isinstance(error, OverloadedError | UnavailableError)
        if not may_pass or self._failures > self._connection.retries or (left is not None and pause >= left):
            raise error from failure
        return pause

    def _as_tolka_error(self, failure: grpc.RpcError) -> TolkaError:
        kind, details = _ERRORS.get(failure.code().name, TolkaError), " ".join((failure.details() or "").split())
        address = self._connection.address
        trailers: Any = failure.trailing_metadata() or ()
        # Only Tolka's handlers add a request id. Any other failure is gRPC's own, and is put in our words.
        if REQUEST_ID_HEADER in dict(trailers):
            return kind(details)
        if kind is DeadlineError:
            return kind(f"The server at {address} did not answer in time. Allow longer, or send less at once.")
        if kind is OverloadedError and "larger than max" in details:
            return InvalidRequestError(f"The request is far past the server's limit ({details}). Send it in parts.")
        if kind is UnavailableError or failure.code() is grpc.StatusCode.CANCELLED:  # a server that is shutting down
            return UnavailableError(
                f"Cannot reach a server at {address} ({details.rpartition('last error: ')[2]}). "
                "Check that it runs, that this is its gRPC port, and that both sides agree on TLS."
            )
        return kind(f"The call to {address} failed with {failure.code().name}: {details}")
