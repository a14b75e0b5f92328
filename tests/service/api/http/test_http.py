import json
from urllib.parse import urlencode

import numpy as np
import pytest
import requests
from openapi_schema_validator import OAS31Validator
from openapi_spec_validator import validate

from tolka.service.api.http.language_list import served_languages

HOUSE, HAUS = "The house is wonderful.", "Das Haus ist wunderbar."
ASK = {"q": HOUSE, "source": "en", "target": "de"}
RUSSIAN = "Сегодня утром в городе шёл сильный дождь, и мы остались дома."


@pytest.mark.parametrize(
    "way",
    [
        {"json": ASK | {"api_key": None, "format": None}},
        {"data": ASK | {"api_key": ""}},
        {"params": ASK | {"api_key": "a server without keys ignores this"}},
        {"files": {name: (None, value) for name, value in ASK.items()}},
        {"data": json.dumps(ASK), "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"data": b"\xef\xbb\xbf" + json.dumps(ASK).encode()},
        {"json": {"q": HOUSE}, "params": {"source": "en", "target": "de"}},
    ],
    ids=["json", "form", "query", "multipart", "mislabelled json", "byte order mark", "mixed"],
)
def test_fields_are_read_from_anywhere(server, way):
    assert requests.post(f"{server.http_url}/translate", **way).json() == {"translatedText": HAUS}


@pytest.mark.parametrize("path", ["//translate", "/translate/"])
def test_a_stray_slash_works(server, path):
    assert server.http(path, ASK).json() == {"translatedText": HAUS}


def test_a_long_text_fits_in_the_query_string(server):
    reply = server.http(f"/translate?{urlencode(ASK | {'q': f'{HOUSE} ' * 1000})}", b"")
    assert reply.json() == {"translatedText": f"{HAUS} " * 1000}


def test_the_answer_has_the_shape_of_q(server):
    ask = ASK | {"source": "auto", "alternatives": 2}
    lone = server.http("/translate", ask).json()
    assert (lone["translatedText"], lone["detectedLanguage"]["language"]) == (HAUS, "en")
    assert 1 < lone["detectedLanguage"]["confidence"] <= 100
    assert 1 <= len(lone["alternatives"]) <= 2
    assert server.http("/translate", ask | {"q": [HOUSE]}).json() == {name: [each] for name, each in lone.items()}


def test_a_repeated_form_field_is_a_list(server):
    reply = server.http("/translate", urlencode(ASK | {"q": [HOUSE, HOUSE]}, doseq=True).encode())
    assert reply.json() == {"translatedText": [HAUS, HAUS]}


def test_an_unserved_language_is_a_warning_unless_every_text_is_in_one(server):
    some = server.http("/translate", {"q": [HOUSE, RUSSIAN], "source": "auto", "target": "de"}).json()
    assert some["translatedText"] == [HAUS, RUSSIAN]
    assert [[warning["kind"] for warning in each] for each in some["warnings"]] == [[], ["unserved_language"]]
    every = server.http("/translate", {"q": [RUSSIAN, " ", "https://example.org"], "source": "auto", "target": "de"})
    assert every.status == 400
    assert every.json()["error"].startswith(some["warnings"][1][0]["message"])


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"source": "en", "target": "de"}, 400, "q"),
        (ASK | {"q": []}, 400, "q"),
        (ASK | {"q": ["text", 5]}, 400, "q"),
        (ASK | {"source": ""}, 400, "source"),
        (ASK | {"target": ["de"]}, 400, "target"),
        (ASK | {"target": "ja"}, 400, "de"),
        (ASK | {"format": "pdf"}, 400, "html"),
        (ASK | {"alternatives": "many"}, 400, "alternatives"),
        (ASK | {"q": "a" * (2 << 20)}, 400, "1048576"),
        (ASK | {"q": "a" * (9 << 20)}, 400, "1048576"),
        (ASK | {"q": "half a pair \ud83d"}, 400, "UTF-8"),
        (ASK | {"model": "other"}, 404, "t5-small"),
        ([ASK], 400, "JSON object"),
        (b'{"q": ', 400, "JSON object"),
        (b'{"q": ' + b"[" * 5000, 400, "JSON object"),
        (b"q=caf%E9&source=en&target=de", 400, "UTF-8"),
        (ASK | {"target": "en", "model": "other"}, 404, "t5-small"),
        (b"q=caf\xe9&source=en&target=de", 400, "UTF-8"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_gets_an_error_that_names_the_cause(server, body, status, named):
    reply = server.http("/translate", body)
    assert (reply.status, list(reply.json())) == (status, ["error"])
    assert named in reply.json()["error"].replace(",", "")


@pytest.mark.parametrize("content_type", ["multipart/form-data", "multipart/form-data; boundary=x"])
def test_a_broken_multipart_body_is_the_callers_fault(server, content_type):
    assert server.http("/translate", b"--x\r\nnonsense", headers={"Content-Type": content_type}).status == 400


def test_a_query_string_that_cannot_be_read_is_not_quoted(server):
    for text, cause in (("private+" * 20_000, "131072 bytes"), ("private+caf%E9", "UTF-8")):
        reply = server.http(f"/translate?api_key=private&source=en&target=de&q={text}", b"")
        assert reply.status == 400 and cause in reply.json()["error"] and b"private" not in reply.body


def test_what_is_not_offered_is_a_json_error(server):
    missing, wrong_method = server.http("/suggest", ASK), server.http("/translate")
    assert (missing.status, wrong_method.status, wrong_method.headers["Allow"]) == (404, 405, "POST")
    assert "openapi.json" in missing.json()["error"]


def test_languages_lists_sources_and_targets(server):
    assert server.http("/languages").json() == [
        {"code": "de", "name": "German", "targets": []},
        {"code": "en", "name": "English", "targets": ["de", "fr", "ro"]},
        {"code": "fr", "name": "French", "targets": []},
        {"code": "ro", "name": "Romanian", "targets": []},
    ]


def test_chinese_is_listed_under_each_code_that_clients_look_for():
    listed = {each.code: each for each in served_languages({"en": ("zh", "zh-Hant"), "zh": ("en",)})}
    assert listed["en"].targets == ["zh", "zh-Hans", "zh-CN", "zh-Hant", "zh-TW", "zt"]
    assert listed["zh-CN"].targets == listed["zh"].targets == ["en"]
    assert listed["zh-Hant"].name == "Chinese (Traditional)"


def test_explain_adds_attention_only_when_asked(server, client):
    brief = server.http("/explain", ASK).json()
    full = server.http("/explain", ASK | {"attention": True}).json()
    attention = full.pop("attention")
    assert full == brief
    links = {
        HAUS[a["targetStart"] : a["targetEnd"]]: HOUSE[a["sourceStart"] : a["sourceEnd"]] for a in full["alignment"]
    }
    assert links["Haus"] == "house"
    exact = client.explain(HOUSE, to="de")
    for name, weights in attention.items():
        np.testing.assert_allclose(weights, getattr(exact, f"{name}_attention"), atol=0.00051)
        assert np.array_equal(np.round(weights, 3), weights)


def test_answers_match_the_openapi_description(server):
    description = server.http("/openapi.json").json()
    validate(description)
    bodies = {
        "/translate": {"q": [HOUSE, RUSSIAN], "source": "auto", "target": "de", "alternatives": 1, "alignment": True},
        "/detect": {"q": HOUSE},
        "/explain": ASK | {"q": "Yes.", "attention": True},
    }
    del description["paths"]["/translate_file"]  # it takes no JSON
    for path, item in description["paths"].items():
        (operation,) = item.values()
        for body in (bodies[path], {}) if path in bodies else (None,):
            reply = server.http(path, body)
            assert reply.status == (400 if body == {} else 200)
            schema = operation["responses"][str(reply.status)]["content"]["application/json"]["schema"]
            OAS31Validator(schema | {"components": description["components"]}).validate(reply.json())


def test_the_page_and_its_files_are_served_and_nothing_beside_them(server):
    assert server.http("/").body == server.http("/static/index.html").body
    assert server.http("/").headers.get_content_type() == "text/html"
    assert server.http("/static/../http_app.py").status == 404


@pytest.mark.parametrize("path", ["/", "/languages", "/nowhere"])
def test_every_answer_forbids_outside_and_inline_content(server, path):
    headers = server.http(path).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none';")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_only_named_sites_may_call_from_a_browser(server, guarded_server):
    def allowed(asked, origin):
        return asked.http("/translate", method="OPTIONS", headers={"Origin": origin}).headers

    assert allowed(guarded_server, "https://other.example")["Access-Control-Allow-Origin"] == "https://other.example"
    assert "Access-Control-Allow-Origin" not in allowed(guarded_server, "https://stranger.example")
    assert "Access-Control-Allow-Origin" not in allowed(server, "https://app.example")


def test_a_stream_has_the_same_text_and_an_early_failure_its_status(server):
    fields = ASK | {"q": "".join(f"The house has {number} rooms.\n" for number in range(20, 90))}
    lines = list(map(json.loads, server.http("/translate", fields | {"stream": True}).body.splitlines()))
    assert (
        "".join(each["translatedText"] for each in lines) == server.http("/translate", fields).json()["translatedText"]
    )
    assert len(lines) > 1 and lines[-1]["progress"] == 1
    assert server.http("/translate", fields | {"stream": True, "target": "ja"}).status == 400
