"""Uploaded documents and their translations, held in memory until their owners fetch them."""

import asyncio
import hmac
import secrets
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tolka.service.errors import NotFoundError, OverloadedError
from tolka.service.messages import TranslatedFile
from tolka.service.options import MIB

BUDGET_BYTES = 128 * MIB
LIFETIME_SECONDS = 3600
_OVERHEAD_BYTES = 16 * 1024


@dataclass(eq=False)
class Held:
    name: str
    tenant: Hashable
    size_bytes: int
    translation: asyncio.Task[TranslatedFile]
    id: str = field(default_factory=partial(secrets.token_hex, 16))
    secret: str = field(default_factory=partial(secrets.token_hex, 32))
    is_spent: bool = False  # fetched, or failed. It stays for a second try, unless its room is needed.

    def has_secret(self, offered: str) -> bool:
        return hmac.compare_digest(self.secret.encode(), offered.encode(errors="replace"))


class Documents:
    def __init__(self, budget_bytes: int = BUDGET_BYTES, lifetime_seconds: float = LIFETIME_SECONDS) -> None:
        self._budget_bytes, self._lifetime_seconds = budget_bytes, lifetime_seconds
        self._held: dict[str, Held] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}

    async def start(
        self,
        name: str,
        size_bytes: int,
        tenant: Hashable,
        translate: Callable[[], Coroutine[Any, Any, TranslatedFile]],
        patience_seconds: float | None,
    ) -> Held:
        """Waits so long for the translation. If it fails or its owner leaves meanwhile, nothing is held."""
        self._make_room(size_bytes + _OVERHEAD_BYTES, tenant)
        held = Held(name, tenant, size_bytes + _OVERHEAD_BYTES, asyncio.create_task(translate()))
        held.translation.add_done_callback(partial(self._finish, held))
        self._held[held.id] = held
        self._timers[held.id] = asyncio.get_running_loop().call_later(self._lifetime_seconds, self.drop, held)
        try:
            await self.result(held, patience_seconds)
        except BaseException:
            self.drop(held)
            raise
        return held

    async def result(self, held: Held, patience_seconds: float | None) -> TranslatedFile | None:
        """None while it is being translated."""
        await asyncio.wait([held.translation], timeout=patience_seconds)
        if held.translation.cancelled():
            raise self._missing()
        return held.translation.result() if held.translation.done() else None

    def find(self, id: str, is_owner: Callable[[Held], bool]) -> Held:
        """Another's document looks like none at all."""
        if not (held := self._held.get(id)) or not is_owner(held):
            raise self._missing()
        return held

    def _make_room(self, size_bytes: int, tenant: Hashable) -> None:
        """One key may take half of the budget."""
        own = [each for each in self._held.values() if each.tenant == tenant]
        share = self._budget_bytes // (1 if tenant is None else 2)
        for among, room in ((own, share), (list(self._held.values()), self._budget_bytes)):
            among = [each for each in among if each.id in self._held]
            lacking = size_bytes + sum(each.size_bytes for each in among) - room
            for each in among:
                if lacking > 0 and each.is_spent:
                    lacking -= each.size_bytes
                    self.drop(each)
            if lacking > 0:
                raise OverloadedError("The server holds too many documents. Download yours, or try again later.")

    def _finish(self, held: Held, translation: asyncio.Task[TranslatedFile]) -> None:
        if translation.cancelled() or translation.exception():
            held.is_spent = True
        else:
            held.size_bytes = len(translation.result().content) + _OVERHEAD_BYTES

    def drop(self, held: Held) -> None:
        held.translation.cancel()
        if self._held.pop(held.id, None):
            self._timers.pop(held.id).cancel()

    def _missing(self) -> NotFoundError:
        minutes = self._lifetime_seconds / 60
        return NotFoundError(f"There is no such document. The replica that took it holds it for {minutes:g} minutes.")
