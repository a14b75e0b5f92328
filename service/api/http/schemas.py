"""The HTTP API's bodies. They check what comes in, shape what goes out, and make up the OpenAPI description."""

from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, WithJsonSchema
from pydantic.alias_generators import to_camel

from tolka.service.api.http.bodies import Upload
from tolka.service.messages import TranslationWarning
from tolka.service.text.formats import TEXT_FORMATS, Format

TextFormat = StrEnum("TextFormat", [each.name for each in TEXT_FORMATS])  # type: ignore[misc]

Required = Annotated[str, Field(min_length=1)]
# Without `fail_fast`, an error is made for each wrong item.
Texts = Annotated[list[str], Field(min_length=1, fail_fast=True)]
Terms = Annotated[dict[str, str], Field(fail_fast=True)]
Query = Annotated[Required | Texts, Field(description="Give a text, or a list of texts.")]
File = Annotated[
    InstanceOf[Upload],
    WithJsonSchema({"type": "string", "format": "binary"}),
    Field(description="Send one file, in a multipart form."),
]
Weights = list[list[list[list[float]]]]


class Body(BaseModel):
    model_config = ConfigDict(defer_build=True)


class KeyedBody(Body):
    api_key: str = Field("", description="Needed if the server has keys. `Authorization: Bearer` does as well.")


class ChoicesBody(KeyedBody):
    source: Required = Field(description="A language tag, or `auto` to detect it.")
    target: Required = Field(description="A language tag.")
    model: str = Field("", description="A loaded model's name. By default, chosen by the language pair.")
    beam_size: int = Field(0, ge=0, description="From 1 (greedy) to 8. By default, the server's.")
    glossary: Terms = Field({}, description="Terms, each with the text that it is to come out as.")
    glossary_id: str = Field("", description="The name of a glossary that the server has loaded.")
    stream: bool = Field(False, description="Whether to answer as the work goes on, with a line of JSON at a time.")


class TranslateBody(ChoicesBody):
    q: Query
    format: TextFormat = TextFormat("text")
    alternatives: int = Field(0, ge=0, description="How many other translations to add, at most.")
    alignment: bool = Field(False, description="Whether to link the translation's words to the source's.")


class FileBody(ChoicesBody):
    file: File


class DetectBody(KeyedBody):
    q: Query


class ExplainBody(KeyedBody):
    q: Required = Field(description="Give one sentence of plain text.")
    source: Required = Field("auto", description="A language tag, or `auto` to detect it.")
    target: Required = Field(description="A language tag.")
    model: str = Field("", description="A loaded model's name. By default, chosen by the language pair.")
    attention: bool = Field(False, description="Whether to add the attention weights, which are large.")


class Answer(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class DetectedLanguage(Answer):
    language: str
    confidence: float = Field(description="From 0 to 100.")


class Link(Answer):
    """A source word and its counterpart, as half-open ranges of code points."""

    source_start: int
    source_end: int
    target_start: int
    target_end: int


class Translated(Answer):
    """When `q` is a list, each field is a list with an entry for each text."""

    translated_text: str | list[str]
    detected_language: DetectedLanguage | list[DetectedLanguage] | None = Field(
        default=None, description="Present when `source` is `auto`."
    )
    alternatives: list[str] | list[list[str]] | None = Field(default=None, description="Present when asked for.")
    warnings: list[TranslationWarning] | list[list[TranslationWarning]] | None = Field(
        default=None, description="Present when there are any."
    )
    alignment: list[Link] | list[list[Link]] | None = Field(default=None, description="Present when asked for.")


class FileTranslated(Answer):
    translated_file_url: str
    warnings: list[TranslationWarning] | None = Field(default=None, description="Present when there are any.")


class Attention(Answer):
    """Weights by layer, head, attending position and attended position, to three decimals."""

    encoder: Weights
    decoder: Weights
    cross: Weights


class Explained(Answer):
    source: str
    translation: str
    source_language: str
    source_tokens: list[str]
    target_tokens: list[str]
    alignment: list[Link]
    alignment_heads: list[tuple[int, int]] = Field(description="The layers and heads that follow words, best first.")
    attention: Attention | None = Field(default=None, description="Present when asked for.")


class NamedLanguage(Answer):
    code: str
    name: str = Field(description="In English.")


class ServedLanguage(NamedLanguage):
    targets: list[str] = Field(description="What it can be translated into, directly or through English.")


class DefaultLanguages(Answer):
    source: NamedLanguage
    target: NamedLanguage


class ServedFormat(Answer):
    name: str
    label: str
    extensions: list[str]
    media_types: list[str]


class FrontendSettings(Answer):
    api_keys: bool
    key_required: bool
    char_limit: int = Field(description="The limit on a request's texts, in bytes of UTF-8.")
    language: DefaultLanguages
    frontend_timeout: int = Field(default=300, description="Milliseconds to wait after a keystroke.")
    suggestions: bool = False
    files_translation: bool = True
    supported_files_format: list[str] = [extension for each in Format for extension in each.extensions]
    formats: list[ServedFormat] = [ServedFormat(name=each.value, **vars(each)) for each in TEXT_FORMATS]


class Health(Answer):
    status: str = Field(description="`loading`, `ok`, `stopping` or `failed`.")


class Failure(Answer):
    error: str = Field(description="The cause and the remedy.")
