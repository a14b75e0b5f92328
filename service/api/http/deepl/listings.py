"""DeepL's calls that list languages and glossaries. Its newer clients use `/v3` for these."""

from collections.abc import Sequence

from aiohttp import web

from tolka.service.api.foreign import Language, languages
from tolka.service.api.http.api import Api
from tolka.service.api.http.deepl import requests
from tolka.service.api.http.endpoints import json_response
from tolka.service.api.http.schemas import Body
from tolka.service.glossaries import NamedGlossary, called
from tolka.service.text.words import primary_language

# Clients refuse a bare `EN` or `PT` as a target.
_VARIANTS = {"en": ("en-GB", "en-US"), "pt": ("pt-BR", "pt-PT"), "zh": ("zh-Hans",)}


class Listings(Api):
    async def languages_v2(self, request: web.Request) -> web.Response:
        body, _ = await self._read(request, requests.Listing)
        if body.type == "source":
            sources = (each for each in await self._languages() if each.is_source)
            return json_response([{"language": each.code.upper(), "name": each.name} for each in sources])
        targets = (each for each in await self._languages() if each.is_target)
        return json_response(
            [{"language": each.code.upper(), "name": each.name, "supports_formality": False} for each in targets]
        )

    async def languages_v3(self, request: web.Request) -> web.Response:
        await self._read(request, Body)
        common = {"status": "stable", "features": {name: {"status": "stable"} for name in ("tag_handling", "glossary")}}
        return json_response(
            [
                {"lang": code, "name": name, "usable_as_source": read, "usable_as_target": written, **common}
                for code, name, read, written in await self._languages()
            ]
        )

    async def glossary_pairs(self, request: web.Request) -> web.Response:
        pairs = {(each.source, each.target): _pair(each) for each in await self._glossaries(request)}
        return json_response({"supported_languages": list(pairs.values())})

    async def glossaries_v2(self, request: web.Request) -> web.Response:
        found = await self._glossaries(request)
        everything = (await self._gate.translator()).glossaries
        described = [
            _described(each, each.name if len(called(everything, each.name)) == 1 else each.full_name)
            | _dictionary(each)
            | {"ready": True}
            for each in found
        ]
        return json_response(described[0] if request.match_info else {"glossaries": described})

    async def glossaries_v3(self, request: web.Request) -> web.Response:
        found = await self._glossaries(request)
        described = [
            _described(each, name) | {"dictionaries": list(map(_dictionary, called(found, name)))}
            for name, each in {each.name: each for each in found}.items()
        ]
        return json_response(described[0] if request.match_info else {"glossaries": described})

    async def entries_v2(self, request: web.Request) -> web.Response:
        first, *_ = await self._glossaries(request)
        return web.Response(text=_table(first), content_type="text/tab-separated-values")

    async def entries_v3(self, request: web.Request) -> web.Response:
        pair, _ = await self._read(request, requests.Pair)
        found = (each for each in await self._glossaries(request) if each.serves(pair.source_lang, pair.target_lang))
        return json_response(
            {"dictionaries": [_pair(each) | {"entries": _table(each), "entries_format": "tsv"} for each in found]}
        )

    async def _languages(self) -> list[Language]:
        """A source is named without its region or script."""
        found = await languages(await self._gate.translator(), lambda tag: (tag, *_VARIANTS.get(tag, ())))
        return [
            each._replace(
                is_source=each.is_source and "-" not in each.code,
                is_target=each.is_target and each.code not in ("en", "pt"),
            )
            for each in {each.code: each for each in found}.values()
        ]

    async def _glossaries(self, request: web.Request) -> Sequence[NamedGlossary]:
        """All, or those that the path names."""
        await self._read(request, Body)
        glossaries = (await self._gate.translator()).glossaries
        return called(glossaries, request.match_info["id"]) if request.match_info else glossaries


def _described(glossary: NamedGlossary, id: str) -> dict[str, object]:
    return {
        "glossary_id": id,
        "name": glossary.name,
        "creation_time": glossary.saved.isoformat(timespec="milliseconds"),
    }


def _pair(glossary: NamedGlossary) -> dict[str, object]:
    return {"source_lang": primary_language(glossary.source), "target_lang": primary_language(glossary.target)}


def _dictionary(glossary: NamedGlossary) -> dict[str, object]:
    return _pair(glossary) | {"entry_count": len(glossary.terms)}


def _table(glossary: NamedGlossary) -> str:
    return "\n".join("\t".join(" ".join(side.split()) for side in entry) for entry in glossary.terms.items())
