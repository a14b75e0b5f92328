import itertools
import string

import pytest

from tolka.service.errors import InvalidRequestError, NotFoundError
from tolka.service.manifest import LanguageCue, Languages
from tolka.service.pipeline.routing import Router


def serves(sources: str, targets: str) -> Languages:
    reads, writes = (tuple(LanguageCue(tag=tag) for tag in tags.split()) for tags in (sources, targets))
    return Languages(sources=reads, targets=writes)


ROUTER = Router(
    {
        "t5": serves("en", "de fr ro"),
        "de-en": serves("de", "en"),
        "zh-en": serves("zh", "en"),
        "many": serves("en nb", "en de pt pt-BR zh crh-Latn"),
        "en-tw": serves("en", "zh-Hant"),
    }
)


def hops(source: str, target: str, model: str | None = None, router: Router = ROUTER) -> list[str]:
    return [f"{hop.model} {hop.source.tag}>{hop.target.tag}" for hop in router.route(source, target, model)]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("EN", "deu", ["t5 en>de"]),
        ("en-GB", "de_AT", ["t5 en>de"]),
        ("en", "pt_br", ["many en>pt-BR"]),
        ("en", "pt-PT", ["many en>pt"]),
        ("en", "zh-CN", ["many en>zh"]),
        ("en", "zh-TW", ["en-tw en>zh-Hant"]),
        ("en", "crh", ["many en>crh-Latn"]),
        ("zh-TW", "en", ["zh-en zh>en"]),
        ("no", "de", ["many nb>de"]),
        ("de", "fr", ["de-en de>en", "t5 en>fr"]),
        ("zh", "zh-Hant", ["zh-en zh>en", "en-tw en>zh-Hant"]),
    ],
)
def test_routes(source, target, expected):
    assert hops(source, target) == expected


def test_a_named_model_takes_the_whole_route():
    assert hops("en", "de", "many") == ["many en>de"]
    with pytest.raises(InvalidRequestError, match=r"t5 does not translate from de to fr\. Served: en to de, fr, ro\."):
        hops("de", "fr", "t5")


def test_a_closer_region_beats_an_earlier_model():
    router = Router({"any": serves("en", "pt"), "brazil": serves("en", "pt-BR")})
    assert hops("en", "pt-BR", router=router) == ["brazil en>pt-BR"]
    assert hops("en", "pt", router=router) == ["any en>pt"]


def test_another_script_is_never_written():
    with pytest.raises(InvalidRequestError, match="to zh-Hant"):
        hops("en", "zh-TW", "many")


def test_no_round_trip_through_english():
    with pytest.raises(InvalidRequestError):
        hops("de", "de-CH")


def test_an_unknown_model_lists_the_known_ones():
    for ask in (lambda: ROUTER.route("en", "de", "t6"), lambda: ROUTER.sources("de", "t6")):
        with pytest.raises(NotFoundError, match=r"'t6'.*t5, de-en"):
            ask()


def test_sources_put_direct_ones_first():
    assert ROUTER.sources("DE", None) == ("en", "nb", "zh")
    assert ROUTER.sources("de", "t5") == ("en",)
    with pytest.raises(InvalidRequestError, match="No model here translates to ja"):
        ROUTER.sources("ja", None)


def test_pairs_are_exactly_the_routes_between_different_languages():
    def routed(source: str, target: str) -> bool:
        try:
            return bool(hops(source, target))
        except InvalidRequestError:
            return False

    targets = ["de", "fr", "ro", "en", "pt", "pt-BR", "zh", "crh-Latn", "zh-Hant"]
    expected = {s: {t for t in targets if s != t and routed(s, t)} for s in ("en", "de", "zh", "nb")}
    assert {source: set(reached) for source, reached in ROUTER.pairs().items()} == expected


def test_errors_stay_short_however_much_is_served():
    tags = ["q" + "".join(letters) for letters in itertools.product("abcdefghij", string.ascii_lowercase)]
    router = Router({f"model-{i}": serves(" ".join(tags[i:]), " ".join(tags)) for i in range(30)})
    for model in (None, "x" * 10_000):
        with pytest.raises((InvalidRequestError, NotFoundError), match="more") as raised:
            router.route("en", "de", model)
        assert len(str(raised.value)) < 1500
