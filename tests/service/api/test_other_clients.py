"""DeepL's, Google's and LibreTranslate's ways of calling, against a real server."""

import io
from contextlib import closing
from urllib.parse import urlsplit

import deepl
import grpc
import pytest
import requests
from google.api_core import exceptions
from google.auth.api_key import Credentials
from google.cloud import translate_v2, translate_v3
from google.cloud.translate_v3.services.translation_service.transports import TranslationServiceGrpcTransport

import tolka
from tests.servers import running_server
from tests.service.text.formats.office import documents

HOUSE, HAUS = "The house is wonderful.", "Das Haus ist wunderbar."
CAR = "The car is <b>red</b> &amp; fast."
RUSSIAN = "Этот дом очень красивый и большой."
KEY, OTHER_KEY = "first-key", "second-key"
WORD_FILE = documents.docx(documents.run(HOUSE))

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")


@pytest.fixture(scope="module")
def server(t5_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("glossaries")
    (folder / "shop.en.de.csv").write_text("en,de\nhouse,Palast\n")
    (folder / "shop.en.fr.json").write_text('{"house": "palais"}')
    (folder / "shop.fr.de.csv").write_text("house,Fehler\n")
    (folder / "cars.en.de.tsv").write_text("car\tWagen\n")
    keys = "--api-key", KEY, "--api-key", OTHER_KEY
    with running_server("--model", t5_bundle, "--glossary-dir", folder, "--max-queue-seconds=0.01", *keys) as running:
        yield running


@pytest.fixture(scope="module")
def own(server):
    with tolka.Client(server.grpc_address, api_key=KEY) as client:
        yield client


def deepl_client(server, key=KEY):
    return deepl.DeepLClient(key, server_url=server.http_url, max_retries=0)


def google_v2(server, key=KEY):
    return translate_v2.Client(credentials=Credentials(key), client_options={"api_endpoint": server.http_url})


def google_v3(server, method, key=KEY, **fields):
    with grpc.insecure_channel(server.grpc_address) as channel:
        client = translate_v3.TranslationServiceClient(transport=TranslationServiceGrpcTransport(channel=channel))
        return getattr(client, method)({"parent": "projects/any", **fields}, metadata=[("x-goog-api-key", key)])


def through_deepl(server, text, to="de", key=KEY):
    return deepl_client(server, key).translate_text(text, target_lang=to, tag_handling="html").text


def through_v2(server, text, to="de", key=KEY):
    return google_v2(server, key).translate(text, to)["translatedText"]


def through_v3(server, text, to="de", key=KEY):
    answer = google_v3(server, "translate_text", key, contents=[text], target_language_code=to)
    return answer.translations[0].translated_text


CLIENTS = {
    through_deepl: (deepl.AuthorizationException, deepl.DeepLException, deepl.TooManyRequestsException),
    through_v2: (exceptions.Forbidden, exceptions.BadRequest, exceptions.TooManyRequests),
    through_v3: (exceptions.Unauthenticated, exceptions.InvalidArgument, exceptions.ResourceExhausted),
}


@pytest.mark.parametrize("translate", CLIENTS)
def test_each_gives_our_translation_and_raises_its_own_errors(server, own, translate):
    wrong_key, unserved, full = CLIENTS[translate]
    assert translate(server, CAR) == own.translate(CAR, "de", format="html").text
    with pytest.raises(wrong_key, match="not valid"):
        translate(server, HOUSE, key="wrong")
    with pytest.raises(unserved, match="does not translate to ja"):
        translate(server, HOUSE, "ja")
    with pytest.raises(unserved, match="'ru'"):
        translate(server, RUSSIAN)
    assert translate(server, f"<p>{HOUSE}</p>" * 9 + f"<p>{RUSSIAN}</p>").endswith(f"{HAUS}</p><p>{RUSSIAN}</p>")
    lines = "\n".join(f"The house has {number} rooms, and {translate.__name__} sees all." for number in range(3000))
    with closing(own.stream(lines, "de", source="en")) as one, closing(own.stream(lines, "fr", source="en")) as other:
        next(one), next(other)
        with pytest.raises(full):
            translate(server, HOUSE * 40)


def test_deepl_lists_languages_and_counts_each_key_s_characters(server):
    client = deepl_client(server, OTHER_KEY)
    assert [each.code for each in client.get_source_languages()] == ["EN"]
    assert [(each.code, each.name) for each in client.get_target_languages()][:2] == [
        ("DE", "German"),
        ("FR", "French"),
    ]
    found = client.translate_text([HOUSE, HOUSE], source_lang="EN", target_lang="DE", formality="prefer_more")
    assert [(each.text, each.detected_source_lang) for each in found] == [(HAUS, "EN")] * 2
    assert client.get_usage().character.count == 2 * len(HOUSE)
    assert client.translate_text(HOUSE, source_lang="EN", target_lang="EN-GB").text == HOUSE
    with pytest.raises(deepl.DeepLException, match="'ru'"):
        client.translate_text([HOUSE, RUSSIAN], target_lang="DE")
    with pytest.raises(deepl.DeepLException, match="formality=more"):
        client.translate_text(HOUSE, target_lang="DE", formality="more")
    with pytest.raises(deepl.DeepLException, match="custom_instructions"):
        client.translate_text(HOUSE, target_lang="DE", custom_instructions=["Be brief."])


def test_deepl_s_older_forms(server):
    form = [
        ("auth_key", KEY),
        ("text", HOUSE),
        ("text", f"<x>{HOUSE}</x>"),
        ("target_lang", "DE"),
        ("source_lang", "EN"),
    ]
    answer = requests.post(f"{server.http_url}/v2/translate", [*form, ("tag_handling", "xml"), ("ignore_tags", "y,x")])
    assert [each["text"] for each in answer.json()["translations"]] == [HAUS, f"<x>{HOUSE}</x>"]
    targets = server.http(f"/v2/languages?type=target&auth_key={KEY}").json()
    assert targets[0] == {"language": "DE", "name": "German", "supports_formality": False}


@pytest.mark.parametrize("handling", ["xml", "html"])
def test_deepl_s_tags(server, handling):
    page = '<doc><p id="{0}">{1}</p><keep a="1">{0}</keep><p>{1}</p></doc>'
    found = deepl_client(server).translate_text(
        page.format(HOUSE, HOUSE), target_lang="DE", tag_handling=handling, ignore_tags=["keep"]
    )
    assert found.text == page.format(HOUSE, HAUS)


def test_a_document_is_for_its_own_key_only(server):
    client, saved = deepl_client(server), io.BytesIO()
    handle = client.translate_document_upload(WORD_FILE, target_lang="DE", filename="a.docx")
    for stranger, given in ((OTHER_KEY, handle), (KEY, deepl.DocumentHandle(handle.document_id, "guess"))):
        with pytest.raises(deepl.NotFoundException):
            deepl_client(server, stranger).translate_document_get_status(given)
    client.translate_document_wait_until_done(handle)
    client.translate_document_download(handle, saved)
    assert HAUS in documents.parts_of(saved.getvalue())["word/document.xml"]
    with pytest.raises(deepl.DeepLException, match="Save it as DOCX"):
        client.translate_document_upload(b"%PDF", target_lang="DE", filename="a.pdf")


def test_any_protocol_can_name_a_glossary(server, own):
    client, config = deepl_client(server), {"glossary": "projects/p/locations/l/glossaries/shop"}
    listed = {each.glossary_id: each for each in client.list_glossaries()}
    assert list(listed) == ["cars", "shop.en.de", "shop.en.fr", "shop.fr.de"]
    assert client.get_glossary_entries("shop.en.de") == {"house": "Palast"}
    assert [len(each.dictionaries) for each in client.list_multilingual_glossaries()] == [1, 3]
    assert client.get_multilingual_glossary_dictionary_entries("shop", "EN", "FR").entries == {"house": "palais"}
    v3 = google_v3(server, "translate_text", contents=[HOUSE], target_language_code="de", glossary_config=config)
    assert v3.translations[0].translated_text == HAUS
    fields = {"q": HOUSE, "source": "en", "target": "de", "glossary_id": "shop", "api_key": KEY}
    found = {
        own.translate(HOUSE, "de", glossary_id="shop").text,
        client.translate_text(HOUSE, source_lang="EN", target_lang="DE", glossary=listed["shop.en.de"]).text,
        client.translate_text(HOUSE, target_lang="DE", glossary_ids=["cars", "shop"]).text,
        v3.glossary_translations[0].translated_text,
        server.http("/translate", fields).json()["translatedText"],
    }
    assert found == {own.translate(HOUSE, "de", glossary={"house": "Palast"}).text} != {HAUS}
    with pytest.raises(tolka.InvalidRequestError, match="en to de"):
        own.translate(HOUSE, "ro", glossary_id="cars")
    with pytest.raises(deepl.NotFoundException):
        client.translate_text(HOUSE, target_lang="DE", glossary="none")


def test_google_s_other_calls(server):
    client, chinese = google_v2(server), "这座房子非常漂亮，我们都很喜欢它。"
    assert [each["language"] for each in client.detect_language([HOUSE, chinese])] == ["en", "zh-CN"]
    assert {"language": "de", "name": "German"} in client.get_languages()
    assert client.translate([HOUSE], "de", "text", model="nmt")[0]["detectedSourceLanguage"] == "en"
    assert google_v3(server, "detect_language", content=HOUSE).languages[0].language_code == "en"
    served = google_v3(server, "get_supported_languages").languages
    assert [each.language_code for each in served if each.support_target] == ["de", "fr", "ro"]
    given = {"content": WORD_FILE, "mime_type": tolka.Format.DOCX.media_types[0]}
    found = google_v3(server, "translate_document", target_language_code="de", document_input_config=given)
    assert HAUS in documents.parts_of(found.document_translation.byte_stream_outputs[0])["word/document.xml"]
    with pytest.raises(exceptions.InvalidArgument, match="Cloud Storage"):
        google_v3(server, "translate_document", document_input_config={"gcs_source": {"input_uri": "gs://a/b"}})
    with pytest.raises(exceptions.InvalidArgument, match="transliteration"):
        google_v3(server, "translate_text", transliteration_config={"enable_transliteration": True})


def test_libretranslate_s_file_is_fetched_from_its_address(server):
    form, name = {"source": "en", "target": "de", "api_key": KEY}, "Bücher <b>.html"
    url = requests.post(f"{server.http_url}/translate_file", form, files={"file": (name, HOUSE)}).json()[
        "translatedFileUrl"
    ]
    got = requests.get(url)
    assert (got.text, got.headers["Content-Type"]) == (HAUS, "application/octet-stream")
    assert got.headers["Content-Disposition"] == "attachment; filename*=UTF-8''B%C3%BCcher%20%3Cb%3E.html"
    path = urlsplit(url).path
    tries = [path, f"{path}?token=guess", f"{path}?api_key={OTHER_KEY}", f"{path}?api_key={KEY}"]
    assert [server.http(each).status for each in tries] == [403, 404, 404, 200]
    assert "multipart" in server.http("/translate_file", form | {"file": "text"}).json()["error"]


def test_the_rest_of_libretranslate(server):
    assert server.http("/health").json() == {"status": "ok"}
    assert ".docx" in server.http("/frontend/settings").json()["supportedFilesFormat"]
    assert server.http("/detect", {"q": [HOUSE, "It is red."], "api_key": KEY}).json()[0]["language"] == "en"
    for code, tag in (("zt", "zh-Hant"), ("pb", "pt-BR")):
        assert (
            tag
            in server.http("/translate", {"q": HOUSE, "source": "en", "target": code, "api_key": KEY}).json()["error"]
        )
