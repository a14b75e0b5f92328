"""The fields of DeepL's requests. One that is not named here only states a preference."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from tolka.service.api.foreign import not_offered
from tolka.service.api.http.schemas import Body, File, Query, Required
from tolka.service.messages import Request

Names = Annotated[
    list[str],
    Field(fail_fast=True),
    BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given),
]


class Customizations(Body):
    glossary_ids: Names = Field([])
    style_id: object = None
    style_rule_id: object = None
    style_profile_id: object = None
    custom_instructions: object = None
    translation_memory_id: object = None
    translation_memory_ids: object = None
    translation_memories: object = None
    example_document_ids: object = None


class Choices(Customizations):
    target_lang: Required
    source_lang: str | None = None
    formality: Literal["default", "more", "less", "prefer_more", "prefer_less"] = "default"
    glossary_id: Names = Field([])
    customizations: Customizations | None = None

    def request(self) -> Request:
        """All but its texts."""
        if self.formality in ("more", "less"):
            raise not_offered(f"formality={self.formality}, only prefer_{self.formality}")
        glossaries = list(self.glossary_id)
        for given in filter(None, (self, self.customizations)):
            glossaries += given.glossary_ids
            for name in Customizations.model_fields:
                if name != "glossary_ids" and getattr(given, name):
                    raise not_offered(name)
        return Request([], self.target_lang, self.source_lang, glossary_id=",".join(glossaries))


class Translate(Choices):
    text: Query
    tag_handling: Literal["html", "xml"] | None = None
    ignore_tags: Names = Field([])
    splitting_tags: Names = Field([])
    non_splitting_tags: Names = Field([])
    outline_detection: bool = True


class Document(Choices):
    file: File
    filename: str = ""
    output_format: str = ""


class Handle(Body):
    document_key: Required


class Listing(Body):
    type: Literal["source", "target"] = "source"


class Pair(Body):
    source_lang: Required
    target_lang: Required
