"""Messages to and from their protobuf form, for the server and the clients alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from tolka.protos import translator_pb2 as pb
from tolka.service.errors import InvalidRequestError
from tolka.service.messages import (
    Alternative,
    Detection,
    Explanation,
    ModelInfo,
    Piece,
    Request,
    TranslatedFile,
    Translation,
    TranslationWarning,
    WarningKind,
    WordLink,
)

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

T = TypeVar("T")

REQUEST_ID_HEADER = "x-request-id"
_OPTIONAL = ("source_language", "model", "beam_size", "glossary_id")
_ATTENTIONS = ("encoder_attention", "decoder_attention", "cross_attention")


def _as(kind: type[T], record: Any, **converted: Any) -> T:
    """A message as our dataclass, or the other way round. Their fields have the same names."""
    names = (record if is_dataclass(record) else kind).__dataclass_fields__  # type: ignore[union-attr]
    return kind(**{name: getattr(record, name) for name in names} | converted)


def encode_request(request: Request) -> pb.TranslateRequest:
    format = pb.Format.Value(f"FORMAT_{request.format.upper()}")
    return _as(pb.TranslateRequest, request, format=format, glossary=dict(request.glossary))


def decode_request(message: pb.TranslateRequest) -> Request:
    if message.format not in pb.Format.values():
        raise InvalidRequestError(f"There is no format {message.format}. Use one of {', '.join(pb.Format.keys())}.")
    format = pb.Format.Name(message.format or pb.FORMAT_TEXT).removeprefix("FORMAT_").lower()
    optional = {name: getattr(message, name) or None for name in _OPTIONAL}
    return _as(Request, message, texts=list(message.texts), format=format, glossary=dict(message.glossary), **optional)


def encode_translations(translations: Iterable[Translation]) -> pb.TranslateResponse:
    def encode(translation: Translation) -> pb.Translation:
        others = [_as(pb.Alternative, each) for each in translation.alternatives]
        return _as(
            pb.Translation,
            translation,
            warnings=_encode_warnings(translation),
            alternatives=others,
            alignment=_encode_links(translation),
        )

    return pb.TranslateResponse(translations=map(encode, translations))


def decode_translations(response: pb.TranslateResponse) -> list[Translation]:
    def decode(message: pb.Translation) -> Translation:
        others = tuple(_as(Alternative, each) for each in message.alternatives)
        unset = {} if message.HasField("detection_confidence") else {"detection_confidence": None}
        return _as(
            Translation,
            message,
            warnings=_decode_warnings(message),
            alternatives=others,
            alignment=_decode_links(message),
            **unset,
        )

    return list(map(decode, response.translations))


def decode_file_request(message: pb.TranslateFileRequest) -> Request:
    """All but its text and format."""
    optional: dict[str, Any] = {name: getattr(message, name) or None for name in _OPTIONAL}
    return Request([], message.target_language, glossary=dict(message.glossary), **optional)


def encode_file(file: TranslatedFile) -> pb.TranslateFileResponse:
    return _as(pb.TranslateFileResponse, file, warnings=_encode_warnings(file))


def encode_piece(piece: Piece) -> pb.Piece:
    return _as(pb.Piece, piece, warnings=_encode_warnings(piece))


def decode_piece(message: pb.Piece) -> Piece:
    return _as(Piece, message, warnings=_decode_warnings(message))


def _encode_warnings(bearer: Translation | Piece | TranslatedFile) -> list[pb.Warning]:
    return [_as(pb.Warning, each) for each in bearer.warnings]


def _decode_warnings(bearer: pb.Translation | pb.Piece) -> tuple[TranslationWarning, ...]:
    return tuple(TranslationWarning(WarningKind(each.kind), each.message) for each in bearer.warnings)


def _encode_links(bearer: Translation | Explanation) -> list[pb.WordLink]:
    return [_as(pb.WordLink, link) for link in bearer.alignment]


def _decode_links(bearer: pb.Translation | pb.ExplainResponse) -> tuple[WordLink, ...]:
    return tuple(_as(WordLink, link) for link in bearer.alignment)


def encode_explanation(explanation: Explanation) -> pb.ExplainResponse:
    heads = [pb.Head(layer=layer, head=head) for layer, head in explanation.alignment_heads]
    message = _as(
        pb.ExplainResponse,
        explanation,
        alignment=_encode_links(explanation),
        alignment_heads=heads,
        **dict.fromkeys(_ATTENTIONS),
    )
    for name in _ATTENTIONS:
        _fill_attention(getattr(message, name), getattr(explanation, name))
    return message


def decode_explanation(message: pb.ExplainResponse) -> Explanation:
    tokens = {name: tuple(getattr(message, name)) for name in ("source_tokens", "target_tokens")}
    weights = {name: _decode_attention(getattr(message, name)) for name in _ATTENTIONS}
    heads = tuple((each.layer, each.head) for each in message.alignment_heads)
    return _as(Explanation, message, alignment=_decode_links(message), alignment_heads=heads, **tokens, **weights)


def _fill_attention(message: pb.Attention, weights: "NDArray[np.float32]") -> None:
    message.layers, message.heads, message.queries, message.keys = weights.shape
    for layer in weights:
        for head in layer:  # a head at a time, because a Python float takes eight times the room
            message.weights.extend(head.ravel().tolist())


def _decode_attention(message: pb.Attention) -> "NDArray[np.float32]":
    import numpy as np  # a client that only translates never pays for it

    return np.fromiter(message.weights, np.float32).reshape(
        message.layers, message.heads, message.queries, message.keys
    )


def encode_detections(detections: Iterable[Detection]) -> pb.DetectResponse:
    return pb.DetectResponse(detections=[_as(pb.Detection, each) for each in detections])


def decode_detections(message: pb.DetectResponse) -> list[Detection]:
    return [_as(Detection, each) for each in message.detections]


def encode_catalogue(models: Iterable[ModelInfo], pairs: Mapping[str, Sequence[str]]) -> pb.ListModelsResponse:
    return pb.ListModelsResponse(
        models=[_as(pb.Model, each, pairs=_encode_pairs(each.pairs)) for each in models],
        pairs=_encode_pairs((source, target) for source, targets in pairs.items() for target in targets),
    )


def decode_models(message: pb.ListModelsResponse) -> list[ModelInfo]:
    return [
        _as(ModelInfo, each, pairs=tuple((pair.source_language, pair.target_language) for pair in each.pairs))
        for each in message.models
    ]


def decode_pairs(message: pb.ListModelsResponse) -> dict[str, tuple[str, ...]]:
    targets: dict[str, list[str]] = {}
    for pair in message.pairs:
        targets.setdefault(pair.source_language, []).append(pair.target_language)
    return {source: tuple(found) for source, found in targets.items()}


def _encode_pairs(pairs: Iterable[tuple[str, str]]) -> list[pb.LanguagePair]:
    return [pb.LanguagePair(source_language=source, target_language=target) for source, target in pairs]
