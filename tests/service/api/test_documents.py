import asyncio

import pytest

from tolka.service.api.documents import Documents
from tolka.service.errors import NotFoundError, OverloadedError
from tolka.service.messages import TranslatedFile

SIZE = 400_000


async def translated():
    return TranslatedFile(bytes(SIZE), "en")


def test_a_key_has_half_of_the_budget_and_what_was_fetched_makes_room():
    async def run():
        documents = Documents(5 * SIZE)
        first, _ = [await documents.start("a", SIZE, 0, translated, None) for _ in range(2)]
        with pytest.raises(OverloadedError):
            await documents.start("a", SIZE, 0, translated, None)
        await documents.start("a", SIZE, 1, translated, None)
        first.is_spent = True
        await documents.start("a", SIZE, 0, translated, None)
        with pytest.raises(NotFoundError):
            documents.find(first.id, bool)

    asyncio.run(run())


def test_the_end_of_its_lifetime_stops_its_translation():
    async def run():
        documents = Documents(lifetime_seconds=0.01)
        with pytest.raises(NotFoundError):
            await documents.start("a", SIZE, None, asyncio.Event().wait, None)
        assert len(asyncio.all_tasks()) == 1

    asyncio.run(run())
