"""Which recommended models a request needs, when the caller has named none."""

from tolka.local import recommended
from tolka.local.recommended import RECOMMENDED, Recommendation
from tolka.service.errors import NotFoundError
from tolka.service.languages import PIVOT, normalise_tag, same_language
from tolka.service.messages import Request, Translation, TranslationWarning, WarningKind
from tolka.service.text.detection import Choice, choose_source
from tolka.service.text.formats import Format
from tolka.service.text.sampling import sample_words

_ENGLISH = str(PIVOT)
# A wrong guess costs a download of hundreds of megabytes. Bytes, since scripts that need few letters have long ones.
_MIN_CONFIDENCE, _MIN_SAMPLE_BYTES = 0.9, 20


def pick(request: Request) -> tuple[Recommendation, ...]:
    """Empty if nothing calls for translating."""
    source, target = request.source_language, request.target_language
    if request.model:
        if request.model not in RECOMMENDED:
            raise NotFoundError(
                f"There is no model {request.model[:96]!r} here. Name none, or one that `tolka models` lists."
            )
        return (RECOMMENDED[request.model],)
    if source:
        unchanged = same_language(source, target) and recommended.is_known(source)
        return () if unchanged else recommended.require_route(source, target)
    from_english = () if same_language(_ENGLISH, target) else recommended.require_route(_ENGLISH, target)
    detected = dict.fromkeys(_sure_source(text, request) for text in request.texts)
    return (*(model for source in detected for model in recommended.route(source, target)), *from_english)


def untranslated(text: str, request: Request) -> Translation:
    """The answer where nothing was picked, and so there may be no model to give it."""
    choice = None if request.source_language else _against_english(text, request)
    if choice and choice.warning:
        known = recommended.route(choice.language, request.target_language)
        cause = "but is too short or unclear to be sure; name its language" if known else "which no known model reads"
        message = f"The text was not translated. It seems to be in '{choice.language}', {cause}."
        warning = TranslationWarning(WarningKind.UNSERVED_LANGUAGE, message)
    else:
        message = "The text is already in the target language, so it was left as it was."
        warning = TranslationWarning(WarningKind.ALREADY_TARGET_LANGUAGE, message)
    if choice:
        return Translation(text, choice.language, (warning,), detection_confidence=choice.confidence)
    return Translation(text, normalise_tag(request.source_language or _ENGLISH), (warning,))


def _against_english(text: str, request: Request) -> Choice:
    return choose_source(text, Format(request.format), [_ENGLISH], request.target_language)


def _sure_source(text: str, request: Request) -> str:
    choice = _against_english(text, request)
    if not choice.warning or choice.confidence < _MIN_CONFIDENCE:
        return _ENGLISH
    return (
        choice.language if len(sample_words(text, Format(request.format)).encode()) >= _MIN_SAMPLE_BYTES else _ENGLISH
    )
