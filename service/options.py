"""How a translator runs. The server's settings and `tolka.Translator`'s arguments both end up here."""

from dataclasses import dataclass, fields

from tolka.service.errors import InvalidRequestError
from tolka.service.glossaries import NamedGlossary
from tolka.service.manifest import Device
from tolka.service.messages import MAX_GLOSSARY_TERMS, check_beam_size

MIB = 1 << 20


@dataclass(frozen=True)
class Limits:
    """What a server admits. In process there are none."""

    max_request_bytes: int = MIB
    max_texts: int = 1000
    max_queue_seconds: float = 10.0

    @property
    def max_values(self) -> int:
        """The most that either port decodes: the texts, a glossary's two sides, and room for a clearer refusal."""
        return self.max_texts + 3 * MAX_GLOSSARY_TERMS


@dataclass(frozen=True)
class Options:
    device: Device = "cpu"
    threads: int | None = None  # None: the CPUs that affinity and the cgroup's quota allow
    beam_size: int = 1
    cache_bytes: int = 64 * MIB  # 0 also stops the merging of equal sentences
    kv_memory_bytes: int | None = None  # shared by all models; None: the device's default
    limits: Limits | None = None
    glossaries: tuple[NamedGlossary, ...] = ()

    def __post_init__(self) -> None:
        check_beam_size(self.beam_size)
        if self.cache_bytes < 0:
            raise InvalidRequestError("The cache size cannot be negative; 0 turns the cache off.")
        amounts = {"threads": self.threads, "kv_memory_bytes": self.kv_memory_bytes}
        if self.limits:
            amounts |= {each.name: getattr(self.limits, each.name) for each in fields(self.limits)}
        for name, amount in amounts.items():
            if amount is not None and not amount > 0:
                raise InvalidRequestError(f"{name} must be above 0, not {amount}.")
