"""What all the texts of one request share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tolka.service.text.protect.glossary import Glossary


@dataclass(frozen=True)
class Job:
    source_language: str
    target_language: str
    glossary: Mapping[str, str] = field(default_factory=dict)
    terms: Glossary = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", Glossary(self.glossary))
