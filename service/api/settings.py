"""How a server listens and whom it lets in. How it translates is in `options`."""

from dataclasses import dataclass, field
from pathlib import Path

from tolka.service.errors import InvalidRequestError
from tolka.service.options import MIB, Limits

UNREAD_SECONDS = 600  # then a stream is ended, since it holds memory and a share of the queue


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    grpc_port: int = 50051  # 0: any free port
    http_port: int = 5000
    limits: Limits = field(default_factory=Limits)
    api_keys: tuple[str, ...] = field(default=(), repr=False)
    api_key_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    cors_origins: tuple[str, ...] = ()
    allowed_hosts: tuple[str, ...] = ()
    max_connection_age_seconds: float = 300.0
    drain_delay_seconds: float = 1.0
    shutdown_timeout_seconds: float = 120.0

    def __post_init__(self) -> None:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise InvalidRequestError("TLS needs both --tls-cert and --tls-key.")
        if self.tls_client_ca and not self.tls_cert:
            raise InvalidRequestError("--tls-client-ca needs --tls-cert and --tls-key as well.")

    @property
    def max_message_bytes(self) -> int:
        """The most that either port reads. The room above the limit is for escapes, and for a clearer refusal."""
        return min(4 * self.limits.max_request_bytes + 4 * MIB, 2**31 - 1)

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"
