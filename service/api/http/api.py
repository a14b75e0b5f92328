"""What the handlers of every HTTP protocol start from."""

from collections.abc import Callable

from aiohttp import web

from tolka.service.api.documents import Held
from tolka.service.api.foreign import refuse_unserved
from tolka.service.api.gate import Gate
from tolka.service.api.http.bodies import TooManyValuesError, Upload
from tolka.service.api.http.endpoints import file_response
from tolka.service.api.http.fields import AnyBody, read_fields, validated
from tolka.service.api.keys import key_in
from tolka.service.errors import InvalidRequestError, UnavailableError
from tolka.service.messages import Request, TranslatedFile
from tolka.service.options import Limits

_LONGEST_FILE_NAME = 200


class Api:
    """Has a method for each of a protocol's endpoints."""

    key_field = "api_key"

    def __init__(self, gate: Gate, limits: Limits) -> None:
        self._gate, self._limits = gate, limits

    async def _read(self, request: web.Request, body: type[AnyBody]) -> tuple[AnyBody, int | None]:
        """With the caller's tenant."""
        try:
            fields = await read_fields(request, self._limits.max_values)
        except TooManyValuesError:
            raise self._gate.refuse_too_many_values(self._limits) from None
        except web.HTTPRequestEntityTooLarge:
            self._gate.metrics.refusals.labels("too_many_bytes").inc()
            raise InvalidRequestError(
                f"The request is too large: the limit is {self._limits.max_request_bytes} bytes of text. "
                "Send it in parts."
            ) from None
        key = str(fields.pop(self.key_field, ""))
        tenant = self._gate.authenticate(key or key_in(request.headers))
        return validated(body, fields), tenant

    async def _translate_upload(
        self,
        file: Upload,
        asked: Request,
        tenant: int | None,
        patience_seconds: float | None,
        progress: Callable[[float], None] = lambda done: None,
    ) -> Held:
        translator = await self._gate.translator()
        if not (name := file.name.replace("\\", "/").rpartition("/")[2][-_LONGEST_FILE_NAME:]):
            raise InvalidRequestError("The file has no name. Give it one, since its extension chooses the format.")

        async def translate() -> TranslatedFile:
            found = await translator.translate_file(file.content, name, asked, None, tenant, progress)
            refuse_unserved([found])
            return found

        return await self._gate.documents.start(name, len(file.content), tenant, translate, patience_seconds)

    async def _download(self, held: Held) -> web.Response:
        if not (found := await self._gate.documents.result(held, 0)):
            raise UnavailableError("The document is still being translated. Try again shortly.")
        held.is_spent = True
        return file_response(held.name, found.content)
