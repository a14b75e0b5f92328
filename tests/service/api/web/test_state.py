"""Nothing that a person has typed or chosen is lost."""

import json

from playwright.sync_api import expect

HOUSE, HAUS = "The house is small.", "Das Haus ist klein."


def test_an_error_is_in_view_and_in_a_person_s_words(page):
    error = page.locator("#translation-error")
    page.fill("#source", "A line.\n" * 300)
    page.mouse.wheel(0, 3000)
    expect(error).to_contain_text("This text is too long")
    expect(error).to_be_in_viewport()
    page.get_by_label("API key").fill("wrong")
    page.fill("#source", "A line.\n" * 200)
    page.mouse.wheel(0, 3000)
    expect(error).to_contain_text("key is not valid")
    expect(error).to_be_in_viewport()


def test_a_failure_can_be_tried_again_and_a_reload_or_a_visit_loses_nothing(page, key):
    page.get_by_label("Translate from").select_option("en")
    page.get_by_label("Translate into").select_option("fr")
    page.route("**/translate", lambda route: route.abort(), times=1)
    page.fill("#source", HOUSE)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#translation")).to_contain_text("maison")
    for leave in (page.reload, lambda: (page.goto("/openapi.json"), page.go_back())):
        leave()
        expect(page.locator("#translation")).to_contain_text("maison")
        assert [page.input_value(each) for each in ("#source", "#key", "#source-language")] == [HOUSE, key, "en"]


def test_swapping_under_an_error_keeps_the_text(unopened_page, key):
    page = unopened_page
    served = [{"code": "de", "name": "German", "targets": ["en"]}, {"code": "en", "name": "English", "targets": ["de"]}]
    page.route("**/languages", lambda route: route.fulfill(json=served))
    page.goto("/")
    page.get_by_label("Translate from").select_option("en")
    page.fill("#source", HOUSE)
    expect(page.locator("#translation-error")).to_contain_text("needs an API key")
    page.get_by_role("button", name="Swap").click()
    assert [page.input_value(each) for each in ("#source", "#source-language")] == [HOUSE, "de"]


def test_an_outdated_translation_cannot_be_copied(page):
    page.fill("#source", HOUSE)
    expect(page.get_by_role("button", name="Copy")).to_be_enabled()
    page.route("**/translate", lambda route: None)
    page.fill("#source", "The car is red.")
    expect(page.get_by_role("button", name="Translating…")).to_be_disabled()


def test_pieces_come_in_and_one_with_a_warning_is_marked(page):
    warning = {"kind": "source_kept", "message": "It was left as it was."}
    pieces = [
        {"translatedText": "Eins. "},
        {"translatedText": "Two.", "warnings": [warning]},
        {"translatedText": " Drei."},
    ]
    page.route("**/translate", lambda route: route.fulfill(body="".join(f"{json.dumps(each)}\n" for each in pieces)))
    page.fill("#source", "One. Two. Three.")
    expect(page.locator("#translation")).to_have_text("Eins. Two. Drei.")
    expect(page.locator("#translation mark")).to_have_text("Two.")
    expect(page.locator("#translation mark")).to_have_attribute("title", warning["message"])


def test_a_language_is_found_by_typing_and_sets_the_direction(unopened_page, key):
    page = unopened_page
    served = [{"code": "en", "name": "English", "targets": ["de", "fa", "fr"]}]
    served += [
        {"code": code, "name": name, "targets": []}
        for code, name in (("de", "German"), ("fa", "Persian"), ("fr", "French"))
    ]
    page.route("**/languages", lambda route: route.fulfill(json=served))
    page.route("**/translate", lambda route: route.fulfill(json={"translatedText": "Linux خوب است."}))
    page.goto("/")
    page.get_by_label("API key").fill(key)
    page.fill("#source", "Linux is good.")
    page.get_by_label("Search target languages").fill("pers")
    expect(page.locator("#target-language option:not([hidden])")).to_have_text(["Persian"])
    expect(page.locator("#translation")).to_have_css("direction", "rtl")


def test_a_dropped_file_is_translated_and_downloaded(page):
    drop = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.getElementById("source").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(drop, ["old.doc", HOUSE])
    expect(page.locator("#file-error")).to_contain_text("Save it as DOCX")
    with page.expect_request("**/translate_file"):
        page.get_by_role("button", name="Send it again").click()
    held = []
    page.route("**/translate_file", lambda route: held.append(route), times=1)
    with page.expect_request("**/translate_file"):
        page.evaluate(drop, ["page.md", f"# {HOUSE}\n"])
    expect(page.get_by_label("Progress")).to_be_visible()
    page.set_input_files("#file", {"name": "page.md", "mimeType": "text/markdown", "buffer": f"# {HOUSE}\n".encode()})
    with page.expect_download() as saved:
        page.get_by_text("Download the translation").click()
    assert (saved.value.suggested_filename, saved.value.path().read_text()) == ("page.md", f"# {HAUS}\n")
