"""With detection, a paragraph that is plainly in another language than its text takes a route of its own."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tolka.service.messages import A_PARAGRAPH, TranslationWarning
from tolka.service.pipeline.catalogue import Route
from tolka.service.pipeline.routing import Hop
from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import raw_of, text_of
from tolka.service.text.detection import is_plainly_not
from tolka.service.text.document import GROUP_BYTES, Document, Rerouted
from tolka.service.text.rules import LanguageRules
from tolka.service.text.units import Splitter, Unit


@dataclass
class MixedSplitter:
    source: LanguageRules
    target_tag: str
    own: Splitter | None  # None: the text's own language stays as it is
    reroute: Callable[[str], Route] | None  # None: other languages wait for the next hop
    splitter_for: Callable[[tuple[Hop, ...]], Splitter]
    is_rerouted: bool = False
    warnings: dict[TranslationWarning, None] = field(default_factory=dict)

    def split(self, unit: Unit) -> Document:
        current_budget().give_way()
        text = text_of(unit.chunks)
        if not is_plainly_not(text, self.source.code):
            return self.own.split(unit) if self.own else raw_of(unit.chunks)
        route = self.reroute(text) if self.reroute else None
        if not route or not route.hops:
            self.warnings |= dict.fromkeys(map(of_a_paragraph, route.warnings if route else ()))
            return raw_of(unit.chunks)
        self.is_rerouted = True
        current_budget().hold(GROUP_BYTES)
        return [Rerouted(self.splitter_for(route.hops).split(unit), route.hops)]


def of_a_paragraph(warning: TranslationWarning) -> TranslationWarning:
    return TranslationWarning(warning.kind, warning.message.replace("The text", A_PARAGRAPH, 1))
