"""Messages to and from their protobuf form, for the server and the clients alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from tolka.protos import translator_pb2 as pb
from tolka.service.errors import InvalidRequestError
from tolka.service.messages import (
    Alternative,
    Detection,
    Explanation,
    ModelInfo,
    Piece,
    Request,
    Translation,
    TranslationWarning,
    WarningKind,
    WordLink,
)

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

REQUEST_ID_HEADER = "x-request-id"


def encode_request(request: Request) -> pb.TranslateRequest:
    return pb.TranslateRequest(
        texts=request.texts,
        source_language=request.source_language or "",
        target_language=request.target_language,
        model=request.model or "",
        beam_size=request.beam_size or 0,
        format=pb.Format.Value(f"FORMAT_{request.format.upper()}"),
        glossary=dict(request.glossary),
        alternatives=request.alternatives,
    )


def decode_request(message: pb.TranslateRequest) -> Request:
    if message.format not in pb.Format.values():
        raise InvalidRequestError(f"There is no format {message.format}. Use one of {', '.join(pb.Format.keys())}.")
    return Request(
        texts=list(message.texts),
        source_language=message.source_language or None,
        target_language=message.target_language,
        model=message.model or None,
        beam_size=message.beam_size or None,
        format=pb.Format.Name(message.format or pb.FORMAT_TEXT).removeprefix("FORMAT_").lower(),
        glossary=dict(message.glossary),
        alternatives=message.alternatives,
    )


def encode_translations(translations: Iterable[Translation]) -> pb.TranslateResponse:
    return pb.TranslateResponse(
        translations=[
            pb.Translation(
                text=each.text,
                source_language=each.source_language,
                warnings=_encode_warnings(each.warnings),
                alternatives=[pb.Alternative(text=other.text, score=other.score) for other in each.alternatives],
                score=each.score,
                detection_confidence=each.detection_confidence,
            )
            for each in translations
        ]
    )


def decode_translations(message: pb.TranslateResponse) -> list[Translation]:
    return [
        Translation(
            text=each.text,
            source_language=each.source_language,
            warnings=_decode_warnings(each.warnings),
            alternatives=tuple(Alternative(other.text, other.score) for other in each.alternatives),
            score=each.score,
            detection_confidence=each.detection_confidence if each.HasField("detection_confidence") else None,
        )
        for each in message.translations
    ]


def encode_piece(piece: Piece) -> pb.Piece:
    return pb.Piece(
        index=piece.index,
        text=piece.text,
        source_language=piece.source_language,
        warnings=_encode_warnings(piece.warnings),
        progress=piece.progress,
    )


def decode_piece(message: pb.Piece) -> Piece:
    warnings = _decode_warnings(message.warnings)
    return Piece(message.index, message.text, message.source_language, warnings, message.progress)


def _encode_warnings(warnings: Iterable[TranslationWarning]) -> list[pb.Warning]:
    return [pb.Warning(kind=each.kind.value, message=each.message) for each in warnings]


def _decode_warnings(messages: Iterable[pb.Warning]) -> tuple[TranslationWarning, ...]:
    return tuple(TranslationWarning(WarningKind(each.kind), each.message) for each in messages)


def encode_explanation(explanation: Explanation) -> pb.ExplainResponse:
    message = pb.ExplainResponse(
        source=explanation.source,
        translation=explanation.translation,
        source_language=explanation.source_language,
        source_tokens=explanation.source_tokens,
        target_tokens=explanation.target_tokens,
        alignment=[pb.WordLink(**asdict(link)) for link in explanation.alignment],
    )
    _fill_attention(message.encoder_attention, explanation.encoder_attention)
    _fill_attention(message.decoder_attention, explanation.decoder_attention)
    _fill_attention(message.cross_attention, explanation.cross_attention)
    return message


def decode_explanation(message: pb.ExplainResponse) -> Explanation:
    return Explanation(
        source=message.source,
        translation=message.translation,
        source_language=message.source_language,
        source_tokens=tuple(message.source_tokens),
        target_tokens=tuple(message.target_tokens),
        alignment=tuple(
            WordLink(link.source_start, link.source_end, link.target_start, link.target_end)
            for link in message.alignment
        ),
        encoder_attention=_decode_attention(message.encoder_attention),
        decoder_attention=_decode_attention(message.decoder_attention),
        cross_attention=_decode_attention(message.cross_attention),
    )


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
    return pb.DetectResponse(detections=[pb.Detection(**asdict(each)) for each in detections])


def decode_detections(message: pb.DetectResponse) -> list[Detection]:
    return [Detection(each.language, each.confidence) for each in message.detections]


def encode_catalogue(models: Iterable[ModelInfo], pairs: Mapping[str, Sequence[str]]) -> pb.ListModelsResponse:
    return pb.ListModelsResponse(
        models=[
            pb.Model(
                name=each.name,
                pairs=_encode_pairs(each.pairs),
                device=each.device,
                precision=each.precision,
                licence=each.licence,
            )
            for each in models
        ],
        pairs=_encode_pairs((source, target) for source, targets in pairs.items() for target in targets),
    )


def decode_models(message: pb.ListModelsResponse) -> list[ModelInfo]:
    return [
        ModelInfo(
            name=each.name,
            pairs=tuple((pair.source_language, pair.target_language) for pair in each.pairs),
            device=each.device,
            precision=each.precision,
            licence=each.licence,
        )
        for each in message.models
    ]


def decode_pairs(message: pb.ListModelsResponse) -> dict[str, tuple[str, ...]]:
    targets: dict[str, list[str]] = {}
    for pair in message.pairs:
        targets.setdefault(pair.source_language, []).append(pair.target_language)
    return {source: tuple(found) for source, found in targets.items()}


def _encode_pairs(pairs: Iterable[tuple[str, str]]) -> list[pb.LanguagePair]:
    return [pb.LanguagePair(source_language=source, target_language=target) for source, target in pairs]
