import re

from playwright.sync_api import expect

MARKUP = '<img src="x" onerror="document.title=1"><script>document.title=1</script><b>bold</b>'


def test_typing_gives_a_translation_with_its_language_and_alternatives(page):
    translation = page.locator("#translation")
    page.fill("#source", "The cat is tired.")
    expect(translation).to_have_text("Die Katze ist müde.")
    expect(page.locator("#detected")).to_have_text("Detected: English")

    page.get_by_text("Alternatives").click()
    alternatives = page.locator("#alternative-list li")
    expect(alternatives.first).to_contain_text("Katze")
    assert translation.text_content() not in alternatives.all_text_contents()

    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "Die Katze ist müde."

    page.get_by_label("Translate from").select_option("en")
    page.get_by_label("Translate into").select_option("fr")
    expect(translation).to_contain_text("chat")
    expect(translation).to_have_attribute("lang", "fr")
    expect(page.locator("#detected")).to_be_empty()

    page.fill("#source", "")
    expect(translation).to_be_empty()
    expect(alternatives).to_have_count(0)


def test_typed_markup_stays_text(page):
    page.get_by_label("Translate from").select_option("en")
    for format in ("text", "html"):
        page.fill("#source", "")
        page.get_by_label("Format").select_option(format)
        with page.expect_request(lambda request: request.url.endswith("/translate")) as sent:
            page.fill("#source", f"The house is small. {MARKUP}")
        assert sent.value.post_data_json["format"] == format
        expect(page.locator("#translation")).to_contain_text('<img src="x"')
    page.get_by_text("Alternatives").click()
    expect(page.locator("#alternative-list li").first).to_contain_text("<script>")
    expect(page.locator("main :is(img, script, b)")).to_have_count(0)
    expect(page).to_have_title("Tolka")


def test_markup_in_tokens_warnings_and_errors_stays_text(page):
    def with_markup_for_tokens(route):
        answer = route.fetch().json()
        route.fulfill(json=answer | {"sourceTokens": [MARKUP for _ in answer["sourceTokens"]]})

    page.route("**/explain", with_markup_for_tokens)
    page.route("**/translate", lambda route: route.fulfill(json={"warnings": [{"message": MARKUP}]}))
    page.fill("#sentence", "Hello.")
    page.fill("#source", "One")
    for place in ("#queries", "#keys", "#strongest", "#warnings"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    page.route("**/translate", lambda route: route.fulfill(status=400, json={"error": MARKUP}))
    page.fill("#source", "Two")
    expect(page.locator("#translation-error")).to_have_text(MARKUP)
    expect(page.locator("main :is(img, script, b)")).to_have_count(0)


def test_a_burst_of_keys_is_one_request_and_newer_text_aborts_it(page):
    held = []
    page.route(
        "**/translate", lambda route: held.append(route) if "cat" in route.request.post_data else route.fallback()
    )
    with page.expect_request("**/translate") as first:
        page.locator("#source").evaluate(
            """(input) => {
                for (const key of "The cat") {
                    input.value += key;
                    input.dispatchEvent(new Event("input"));
                }
            }"""
        )
    assert first.value.post_data_json["q"] == "The cat"
    with page.expect_event("requestfailed", lambda request: request == first.value):
        page.fill("#source", "The house is small.")
    expect(page.locator("#translation")).to_have_text("Das Haus ist klein.")
    expect(page.locator("#translation-error")).to_be_empty()
    assert len(held) == 1


def test_warnings_and_errors_are_shown_and_then_cleared(page):
    error, warnings = page.locator("#translation-error"), page.locator("#warnings")
    page.fill("#source", "Die Katze ist müde und schläft den ganzen Tag.")
    expect(warnings).to_contain_text("already in the target language")
    page.fill("#source", "word " * 500)
    expect(error).to_contain_text("2000")
    expect(warnings).to_be_empty()
    expect(page.locator("#translation")).to_be_empty()

    page.route("**/translate", lambda route: route.abort(), times=1)
    page.fill("#source", "The house")
    expect(error).to_contain_text("cannot be reached")
    page.route("**/translate", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), times=1)
    page.fill("#source", "The house is")
    expect(error).to_contain_text("status 502")
    page.fill("#source", "The house is small.")
    expect(error).to_be_empty()


def test_a_key_is_asked_for_and_checked(unopened_page, key):
    page, error = unopened_page, unopened_page.locator("#translation-error")
    page.goto("/")
    page.fill("#source", "The house is small.")
    expect(error).to_contain_text("needs an API key")
    page.get_by_label("API key").fill("wrong")
    expect(error).to_contain_text("not valid")
    page.get_by_label("API key").fill(key)
    expect(page.locator("#translation")).to_have_text("Das Haus ist klein.")


def test_the_page_waits_for_a_loading_server_and_has_no_key_field_unless_needed(unopened_page):
    page = unopened_page
    page.route("**/explain", lambda route: route.abort())
    page.route("**/settings", lambda route: route.fulfill(json=route.fetch().json() | {"keyRequired": False}))
    page.route("**/languages", lambda route: route.fulfill(status=503, json={"error": "Still loading."}))
    page.goto("/")
    expect(page.locator("#startup-error")).to_have_text("Still loading.")
    page.unroute("**/languages")
    expect(page.locator("#source")).to_be_visible()
    expect(page.locator("#startup-error")).to_be_empty()
    expect(page.get_by_label("API key")).to_be_hidden()


def test_menus_offer_served_pairs_and_swap_them(unopened_page, key):
    page = unopened_page
    served = [
        {"code": "ar", "name": "Arabic", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": ["ar", "zh", "zh-Hans", "zh-CN"]},
        *({"code": code, "name": "Chinese", "targets": []} for code in ("zh", "zh-Hans", "zh-CN")),
    ]
    translations = {"ar": "البيت صغير", "en": "The house is small"}
    page.route("**/languages", lambda route: route.fulfill(json=served))
    page.route(
        "**/translate",
        lambda route: route.fulfill(json={"translatedText": translations[route.request.post_data_json["target"]]}),
    )
    page.goto("/")
    page.get_by_label("API key").fill(key)
    expect(page.locator("#source-language option")).to_have_text(["Detect language", "Arabic", "English"])
    page.get_by_label("Translate from").select_option("en")
    expect(page.locator("#target-language option")).to_have_text(["Arabic", "Chinese"])
    page.fill("#source", "A small house")
    expect(page.locator("#translation")).to_have_css("direction", "rtl")

    page.get_by_role("button", name="Swap").click()
    expect(page.locator("#source")).to_have_value(translations["ar"])
    expect(page.locator("#translation")).to_have_text(translations["en"])
    expect(page.locator("#target-language option")).to_have_text(["English"])
    for side in ("#source", "#source-words"):
        expect(page.locator(side)).to_have_css("direction", "rtl")


def test_a_phone_needs_no_sideways_scrolling_and_dark_is_dark(page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.fill("#source", f"The house is small. https://example.org/{'long' * 30}\n\n")
    expect(page.locator("#translation")).to_contain_text("Haus")
    expect(page.locator("#diagram")).to_be_visible()
    for box in ("html", "#source", "#translation", "#weights"):
        hidden = page.locator(box).evaluate("(box) => box.scrollWidth - box.clientWidth")
        assert hidden == 0, box
    assert page.locator("#source").evaluate("(box) => box.scrollHeight - box.clientHeight") <= 1

    def brightness(style):
        colour = page.evaluate("(style) => getComputedStyle(document.body)[style]", style)
        return sum(map(int, re.findall(r"\d+", colour)))

    assert brightness("backgroundColor") > brightness("color")
    page.emulate_media(color_scheme="dark")
    assert brightness("backgroundColor") < brightness("color")
