"""DeepL's calls that translate."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from aiohttp import web

from tolka.service.api.documents import Held
from tolka.service.api.foreign import not_offered, refuse_unserved
from tolka.service.api.http.api import Api
from tolka.service.api.http.deepl import requests
from tolka.service.api.http.endpoints import json_response
from tolka.service.api.http.fields import listed
from tolka.service.errors import TolkaError
from tolka.service.text.budget import Budget
from tolka.service.text.formats import Format
from tolka.service.text.words import primary_language

# Clients pause for 5 s between two questions, and give up on an answer after as long.
_PATIENCE_SECONDS = 3.0
_NO_LIMIT = 10**12


class Translating(Api):
    @cached_property
    def _characters(self) -> Counter[int | None]:
        return Counter()

    async def translate(self, request: web.Request) -> web.Response:
        body, tenant = await self._read(request, requests.Translate)
        translator, given = await self._gate.translator(), listed(body.text)
        asked = replace(body.request(), texts=given, format=Format.HTML if body.tag_handling else Format.TEXT)
        if body.tag_handling == "xml" or (body.tag_handling and body.ignore_tags):
            translator.check_size(asked)
            budget = Budget(sum(map(len, given)), bounded=True)
            pages = await asyncio.to_thread(budget.run, lambda: [_as_page(text, body) for text in given])
            found = await translator.translate(replace(asked, texts=[page for page, _ in pages]), tenant=tenant)
            written = await asyncio.to_thread(
                list, (back(each.text) for (_, back), each in zip(pages, found, strict=True))
            )
        else:
            found = await translator.translate(asked, tenant=tenant)
            written = [each.text for each in found]
        refuse_unserved(found)
        self._characters[tenant] += sum(map(len, given))
        answers = [
            {
                "detected_source_language": primary_language(each.source_language).upper(),
                "text": text,
                "billed_characters": len(source),
            }
            for source, each, text in zip(given, found, written, strict=True)
        ]
        return json_response({"translations": answers})

    async def upload(self, request: web.Request) -> web.Response:
        body, tenant = await self._read(request, requests.Document)
        file = body.file._replace(name=body.filename or body.file.name)
        if body.output_format and not file.name.lower().endswith(f".{body.output_format.lower()}"):
            raise not_offered("another output_format")
        held = await self._translate_upload(file, body.request(), tenant, _PATIENCE_SECONDS)
        return json_response({"document_id": held.id, "document_key": held.secret})

    async def status(self, request: web.Request) -> web.Response:
        held = await self._held(request)
        try:
            found = await self._gate.documents.result(held, _PATIENCE_SECONDS)
        except TolkaError as error:
            return json_response({"document_id": held.id, "status": "error", "error_message": str(error)})
        return json_response({"document_id": held.id, "status": "done" if found else "translating"})

    async def download(self, request: web.Request) -> web.Response:
        return await self._download(await self._held(request))

    async def usage(self, request: web.Request) -> web.Response:
        _, tenant = await self._read(request, requests.Listing)
        return json_response({"character_count": self._characters[tenant], "character_limit": _NO_LIMIT})

    async def _held(self, request: web.Request) -> Held:
        body, tenant = await self._read(request, requests.Handle)
        return self._gate.documents.find(
            request.match_info["id"], lambda held: held.tenant == tenant and held.has_secret(body.document_key)
        )


def _as_page(text: str, body: requests.Translate) -> tuple[str, Callable[[str], str]]:
    from tolka.service.text.formats import tagged

    if body.tag_handling == "html":
        return tagged.html_with_kept(text, body.ignore_tags)
    return tagged.xml_as_html(
        text, body.ignore_tags, body.splitting_tags, body.non_splitting_tags, body.outline_detection
    )
