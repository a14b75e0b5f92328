"""Clients for a Tolka server's gRPC port."""

# ruff: noqa: ASYNC109 (a timeout here is a deadline that the server is told)

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Sequence
from typing import Self, TypeVar, Unpack, overload

import grpc

from tolka.calls import BlockingTranslator, Choices, File, check_texts, make_request, unpack_file
from tolka.client.connection import CHANNEL_OPTIONS, DEFAULT_ADDRESS, Attempts, Connection, ConnectionOptions
from tolka.protos import translator_pb2 as pb
from tolka.protos import wire
from tolka.protos.translator_pb2_grpc import TranslatorStub
from tolka.service.messages import Detection, Explanation, ModelInfo, Piece, Request, TranslatedFile, Translation

Answer = TypeVar("Answer")


class Client(BlockingTranslator):
    """Calls a server, and tries again with backoff while it is overloaded or out of reach."""

    def __init__(self, address: str = DEFAULT_ADDRESS, **options: Unpack[ConnectionOptions]) -> None:
        self._connection = Connection(address, **options)
        if credentials := self._connection.credentials():
            self._channel = grpc.secure_channel(address, credentials, CHANNEL_OPTIONS)
        else:
            self._channel = grpc.insecure_channel(address, CHANNEL_OPTIONS)
        self._stub = TranslatorStub(self._channel)

    def explain(
        self, text: str, to: str, *, source: str | None = None, model: str | None = None, timeout: float | None = None
    ) -> Explanation:
        message = _explain_request(text, to, source, model)
        return wire.decode_explanation(self._call(self._stub.Explain, message, timeout))

    def detect(self, text: str, *, timeout: float | None = None) -> list[Detection]:
        return wire.decode_detections(self._call(self._stub.Detect, _detect_request(text), timeout))

    def models(self) -> list[ModelInfo]:
        return wire.decode_models(self._call(self._stub.ListModels, pb.ListModelsRequest(), None))

    def pairs(self) -> dict[str, tuple[str, ...]]:
        return wire.decode_pairs(self._call(self._stub.ListModels, pb.ListModelsRequest(), None))

    def close(self) -> None:
        self._channel.close()

    def _translate(self, request: Request, timeout: float | None) -> list[Translation]:
        return wire.decode_translations(self._call(self._stub.Translate, wire.encode_request(request), timeout))

    def _stream(self, request: Request, timeout: float | None) -> Generator[Piece, None, None]:
        message, attempts, begun = wire.encode_request(request), Attempts(self._connection, timeout), False
        while True:
            call = self._stub.TranslateStream(
                message, timeout=attempts.seconds_left, metadata=self._connection.metadata
            )
            try:
                for piece in call:
                    begun = True
                    yield wire.decode_piece(piece)
                return
            except grpc.RpcError as failure:
                time.sleep(attempts.pause_after(failure, repeatable=not begun))
            finally:
                call.cancel()

    def _call(self, method: Callable[..., Answer], message: object, timeout: float | None) -> Answer:
        attempts = Attempts(self._connection, timeout)
        while True:
            try:
                return method(message, timeout=attempts.seconds_left, metadata=self._connection.metadata)
            except grpc.RpcError as failure:
                time.sleep(attempts.pause_after(failure))


class AsyncClient:
    """`Client` for asyncio. Make it in the event loop that will use it. Cancelling a call stops the server's work."""

    def __init__(self, address: str = DEFAULT_ADDRESS, **options: Unpack[ConnectionOptions]) -> None:
        self._connection = Connection(address, **options)
        if credentials := self._connection.credentials():
            self._channel = grpc.aio.secure_channel(address, credentials, CHANNEL_OPTIONS)
        else:
            self._channel = grpc.aio.insecure_channel(address, CHANNEL_OPTIONS)
        self._stub = TranslatorStub(self._channel)

    @overload
    async def translate(  # type: ignore[overload-overlap]
        self, texts: str, to: str, *, timeout: float | None = None, **choices: Unpack[Choices]
    ) -> Translation: ...

    @overload
    async def translate(
        self, texts: Sequence[str], to: str, *, timeout: float | None = None, **choices: Unpack[Choices]
    ) -> list[Translation]: ...

    async def translate(
        self,
        texts: str | Sequence[str],
        to: str,
        *,
        timeout: float | None = None,
        **choices: Unpack[Choices],
    ) -> Translation | list[Translation]:
        message = wire.encode_request(make_request(texts, to, **choices))
        translations = wire.decode_translations(await self._call(self._stub.Translate, message, timeout))
        return translations[0] if isinstance(texts, str) else translations

    async def translate_file(
        self,
        file: File,
        to: str,
        *,
        name: str = "",
        encoding: str = "utf-8",
        timeout: float | None = None,
        **choices: Unpack[Choices],
    ) -> TranslatedFile:
        text, pack, choices["format"] = await asyncio.to_thread(
            unpack_file, file, name, encoding, choices.get("format")
        )
        found = await self.translate(text, to, timeout=timeout, **choices)
        return TranslatedFile(await asyncio.to_thread(pack, found.text), found.source_language, found.warnings)

    async def stream(
        self, texts: str | Sequence[str], to: str, *, timeout: float | None = None, **choices: Unpack[Choices]
    ) -> AsyncGenerator[Piece, None]:
        message = wire.encode_request(make_request(texts, to, **choices))
        attempts, begun = Attempts(self._connection, timeout), False
        while True:
            call = self._stub.TranslateStream(
                message, timeout=attempts.seconds_left, metadata=self._connection.metadata
            )
            try:
                async for piece in call:
                    begun = True
                    yield wire.decode_piece(piece)
                return
            except grpc.RpcError as failure:
                await asyncio.sleep(attempts.pause_after(failure, repeatable=not begun))
            finally:
                call.cancel()

    async def explain(
        self, text: str, to: str, *, source: str | None = None, model: str | None = None, timeout: float | None = None
    ) -> Explanation:
        message = _explain_request(text, to, source, model)
        return wire.decode_explanation(await self._call(self._stub.Explain, message, timeout))

    async def detect(self, text: str, *, timeout: float | None = None) -> list[Detection]:
        return wire.decode_detections(await self._call(self._stub.Detect, _detect_request(text), timeout))

    async def models(self) -> list[ModelInfo]:
        return wire.decode_models(await self._call(self._stub.ListModels, pb.ListModelsRequest(), None))

    async def pairs(self) -> dict[str, tuple[str, ...]]:
        return wire.decode_pairs(await self._call(self._stub.ListModels, pb.ListModelsRequest(), None))

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _call(self, method: Callable[..., Awaitable[Answer]], message: object, timeout: float | None) -> Answer:
        attempts = Attempts(self._connection, timeout)
        while True:
            try:
                return await method(message, timeout=attempts.seconds_left, metadata=self._connection.metadata)
            except grpc.RpcError as failure:
                await asyncio.sleep(attempts.pause_after(failure))


def _explain_request(text: str, to: str, source: str | None, model: str | None) -> pb.ExplainRequest:
    check_texts(text)
    return pb.ExplainRequest(text=text, target_language=to, source_language=source or "", model=model or "")


def _detect_request(text: str) -> pb.DetectRequest:
    check_texts(text)
    return pb.DetectRequest(text=text)
