"""A text of any format, split into what is kept and what is translated."""

from tolka.service.errors import InvalidRequestError
from tolka.service.messages import Format
from tolka.service.text.document import Document, Vocabulary
from tolka.service.text.formats.plain import split_plain
from tolka.service.text.groups import compact
from tolka.service.text.job import Job
from tolka.service.text.split.passages import Splitter

__all__ = ["MAX_CHARACTERS", "Job", "split_document"]

MAX_CHARACTERS = 5_000_000


def split_document(text: str, format: Format, vocabulary: Vocabulary, job: Job) -> Document:
    if len(text) > MAX_CHARACTERS:
        raise InvalidRequestError(f"A text is longer than {MAX_CHARACTERS:,} characters. Send it in parts.")
    body = text.removeprefix("\ufeff")
    byte_order_mark = text[: len(text) - len(body)]
    return compact([byte_order_mark, *_split(body, format, Splitter(vocabulary, job))])


def _split(text: str, format: Format, splitter: Splitter) -> Document:
    # Parsers are imported on first use, to keep start-up short.
    match format:
        case Format.TEXT:
            return split_plain(text, splitter)
        case Format.HTML:
            from tolka.service.text.formats.html import split_html

            return split_html(text, splitter)
        case Format.MARKDOWN:
            from tolka.service.text.formats.markdown import split_markdown

            return split_markdown(text, splitter)
        case Format.SUBTITLES:
            from tolka.service.text.formats.subtitles import split_subtitles

            return split_subtitles(text, splitter)
