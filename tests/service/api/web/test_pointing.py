import pytest
from playwright.sync_api import expect

from tests.service.api.web.chromium import middle_of_word

SOURCE, TARGET = "#source-words", "#translation"


def translate(page, text):
    page.fill("#source", text)
    expect(page.locator("#counterpart")).to_contain_text("Point at a word")


def expect_lit(page, side, word, occurrence=0):
    expect(page.locator(".counterpart")).to_have_text([word])
    expect(page.locator(f"{side} span").get_by_text(word, exact=True).nth(occurrence)).to_have_class("counterpart")


def test_mouse_finger_and_keys_light_up_the_counterpart_on_either_side(page):
    translate(page, "The house is small.")
    page.mouse.move(*middle_of_word(page, SOURCE, "house"))
    expect_lit(page, TARGET, "Haus")
    expect(page.locator("#counterpart")).to_have_text("house → Haus")
    page.mouse.move(*middle_of_word(page, TARGET, "klein"))
    expect_lit(page, SOURCE, "small")
    page.mouse.move(0, 0)
    expect(page.locator(".pointed, .counterpart")).to_have_count(0)

    page.touchscreen.tap(*middle_of_word(page, TARGET, "Haus"))
    expect_lit(page, SOURCE, "house")
    page.touchscreen.tap(*middle_of_word(page, SOURCE, "small"))
    expect_lit(page, TARGET, "klein")

    for key in ("Home", *["ArrowRight"] * 5):
        page.press("#source", key)
    expect_lit(page, TARGET, "Haus")
    page.press(TARGET, "End")
    expect_lit(page, SOURCE, "small")
    for key in ("Home", "ArrowRight"):
        page.press(TARGET, key)
    expect_lit(page, SOURCE, "house")

    page.fill("#source", "The small house.")
    expect(page.locator(".pointed, .counterpart")).to_have_count(0)


def test_a_longer_text_is_aligned_once(page, requests):
    translate(page, "The house is small. 😀😀\n\nThe cat is tired. Mr. Smith has a dog. The house is small.")
    page.mouse.move(*middle_of_word(page, TARGET, "Katze"))
    expect_lit(page, SOURCE, "cat")
    for occurrence in (1, 0):
        page.mouse.move(*middle_of_word(page, SOURCE, "house", occurrence))
        expect_lit(page, TARGET, "Haus", occurrence)
    assert sum("alignment" in (each.post_data or "") for each in requests) == 1

    page.mouse.move(*middle_of_word(page, SOURCE, "dog"))
    expect_lit(page, TARGET, "Hund")


def test_offsets_count_code_points(page):
    """The real model cannot write these characters, each of which is two UTF-16 units."""
    source, target = "😀😀😀 a cat is up", "𠀀𠀀 so ist es"
    link = {"sourceStart": 10, "sourceEnd": 12, "targetStart": 6, "targetEnd": 9}
    page.get_by_label("Translate from").select_option("en")
    expect(page.locator("#diagram")).to_be_visible()
    page.route("**/translate", lambda route: route.fulfill(json={"translatedText": target, "alignment": [link]}))
    translate(page, source)
    page.mouse.move(*middle_of_word(page, SOURCE, "is"))
    expect_lit(page, TARGET, "ist")
    page.mouse.move(*middle_of_word(page, TARGET, "ist"))
    expect_lit(page, SOURCE, "is")


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("I love 🍕 and the red car is fast.", "text"),
        ("<p>I love 🍕 and the <b>red</b> car is fast.</p>", "html"),
        ("I love the city in the summer time and the\nred car is fast.", "text"),
    ],
)
def test_pointing_follows_what_the_text_layer_did(page, text, format):
    page.get_by_label("Format").select_option(format)
    translate(page, text)
    page.mouse.move(*middle_of_word(page, TARGET, "rote"))
    expect_lit(page, SOURCE, "red")


def test_no_links_are_shown_against_another_wording(page):
    page.route("**/translate", lambda route: route.fulfill(json={"translatedText": "Das Haus ist winzig."}), times=1)
    translate(page, "The house is small.")
    page.mouse.move(*middle_of_word(page, TARGET, "Haus"))
    expect(page.locator("#counterpart")).to_contain_text("No links")
    expect(page.locator(".counterpart")).to_have_count(0)
