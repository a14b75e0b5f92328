"""What the engine needs of a device."""

from typing import Protocol

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.pool import Pool
from tolka.service.engine.runtime import Session


class Backend(Protocol):
    """Made for a fixed set of bundles. Its methods are called on the worker's own thread."""

    @property
    def workers(self) -> int: ...

    @property
    def kv_memory_bytes(self) -> int:
        """The budget that all models and workers share."""

    @property
    def cheap_pools(self) -> bool:
        """Whether a pool costs nothing to make, so that idle ones are dropped and short requests get their own."""

    def new_pool(self, bundle: Bundle, worker: int) -> Pool: ...

    def inspect_session(self, bundle: Bundle, worker: int) -> Session:
        """Loaded on first use."""
