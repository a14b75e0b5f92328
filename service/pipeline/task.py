"""What one request asks of one model, by way of the cache and on its ticket's account."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tolka.service.engine.scheduling.submission import Caller
from tolka.service.messages import WordLink
from tolka.service.pipeline.admission import Ticket
from tolka.service.pipeline.alignment import explain
from tolka.service.pipeline.routing import Hop
from tolka.service.pipeline.sentence_cache import Key, SentenceCache
from tolka.service.pipeline.served_model import ServedModel
from tolka.service.text.checks.attempt import Output
from tolka.service.text.restore.offsets import chained

_WIDER_BEAM_SIZE = 4
_MOST_TOKENISED = 1 << 15  # sentences; more than that are mostly single words, whose lists would outweigh them


class Task:
    """It is also the text layer's `Vocabulary`."""

    def __init__(
        self,
        model: ServedModel,
        cache: SentenceCache,
        hop: Hop,
        beam_size: int,
        caller: Caller,
        ticket: Ticket,
        tenant: Hashable,
    ) -> None:
        self.model, self.hop, self.caller = model, hop, caller
        self._cache, self._ticket = cache, ticket
        self._beam_sizes = {False: beam_size, True: max(beam_size, _WIDER_BEAM_SIZE)}  # by `another_way`
        self._settings = {
            another_way: (tenant, hop.model, hop.source.tag, hop.target.tag, size, another_way)
            for another_way, size in self._beam_sizes.items()
        }
        self.max_tokens, self.can_spell = model.max_tokens, model.tokenizer.can_spell
        # SentencePiece lets go of the interpreter's lock, so to tokenise again on the event loop would feed the
        # workers one sentence at a time.
        self._tokenised: dict[str, list[int]] = {}

    def count_tokens(self, text: str) -> int:
        tokens = self.model.tokenizer.encode(text)
        if len(self._tokenised) < _MOST_TOKENISED:
            self._tokenised[text] = tokens
        return len(tokens)

    async def search(self, sentence: str, another_way: bool = False, follow_up: bool = False) -> Sequence[Output]:
        """Best first."""
        found = await self._cache.get(
            Key(sentence, self._settings[another_way]),
            self.caller.short,
            partial(self._search, sentence, another_way, follow_up),
        )
        if self.model.pacer.is_turn_spent() and not self.caller.short:
            await self.model.pacer.wait_for_a_turn()
        return found

    async def _search(self, sentence: str, another_way: bool, follow_up: bool) -> Sequence[Output]:
        model, hop, beam_size = self.model, self.hop, self._beam_sizes[another_way]
        tokens = self._tokenised.pop(sentence, None) or model.tokenizer.encode(sentence)
        found = await model.search(tokens, hop, beam_size, another_way, self.caller, follow_up)
        self._ticket.count_search(sentence, beam_size)
        return model.outputs(found, sentence, tokens, hop, beam_size)

    async def align(self, sentence: str, translation: str) -> tuple[WordLink, ...]:
        return (await explain(self.model, self.hop, self.caller, sentence, translation)).alignment


Tasks = Mapping[Hashable, Sequence[Task]]
"""A text's, by route. None stands for the text's own."""


@dataclass(slots=True)
class Reading:
    """The model that one segment's tries are given. At another `rank`, it answers from the same searches."""

    tasks: Tasks
    rank: int = 0
    searched: dict[tuple[Task, str, bool], Sequence[Output]] = field(default_factory=dict)
    route: Hashable = None

    def by_way_of(self, route: Hashable) -> "Reading":
        return replace(self, route=route)

    async def translate(self, sentence: str, *, another_way: bool = False) -> Output:
        *first, last = self.tasks[self.route]
        if first:
            english, *_ = await self._search(first[0], sentence, another_way)
            if not english.complete or not 0 < last.count_tokens(english.text) <= last.max_tokens:
                return english._replace(complete=False)
            sentence = english.text
        best, *_ = found = await self._search(last, sentence, another_way)
        return (
            found[min(self.rank, len(found) - 1)]._replace(doubtful=best.doubtful, shaky=best.shaky)
            if self.rank
            else best
        )

    async def align(self, sentence: str, translation: str) -> tuple[WordLink, ...]:
        *first, last = self.tasks[self.route]
        if not first:
            return await last.align(sentence, translation)
        english = (await self._search(first[0], sentence, another_way=False))[0].text
        if last.count_tokens(english) > last.max_tokens:
            return ()
        return chained(await first[0].align(sentence, english), await last.align(english, translation))

    async def _search(self, task: Task, sentence: str, another_way: bool) -> Sequence[Output]:
        if (key := (task, sentence, another_way)) not in self.searched:
            self.searched[key] = await task.search(sentence, another_way, bool(self.searched))
        return self.searched[key]
