import numpy as np
import pytest
from playwright.sync_api import expect

from tolka.service.manifest import read_manifest


def weights_shown(page):
    return page.locator("#keys li").evaluate_all("(rows) => rows.map((row) => +row.style.getPropertyValue('--weight'))")


def test_it_opens_on_the_head_where_the_pronoun_finds_its_noun(page, server, key):
    expect(page.locator("#strongest")).to_contain_text("it looks most at cat")
    fields = {"q": page.input_value("#sentence"), "source": "en", "target": "de", "attention": True, "api_key": key}
    explained = server.http("/explain", fields).json()
    it, cat = map(explained["sourceTokens"].index, ("▁it", "▁cat"))
    encoder = np.array(explained["attention"]["encoder"])
    layer, head = (int(page.input_value(menu)) - 1 for menu in ("#layer", "#head"))
    assert encoder[layer, head, it, cat] == encoder[:, :, it, cat].max()
    assert weights_shown(page) == encoder[layer, head, it].tolist()


def test_every_kind_shows_the_weights_of_the_chosen_layer_head_and_token(page):
    with page.expect_response(lambda response: "small" in (response.request.post_data or "")) as answered:
        page.fill("#sentence", "The house is small.")
    explained = answered.value.json()
    expect(page.locator("#keys")).to_contain_text("house")
    for kind, label in (("decoder", "Masked decoder"), ("cross", "Cross"), ("encoder", "Encoder")):
        weights = explained["attention"][kind]
        page.get_by_label(label, exact=True).check()
        expect(page.locator("#heads button")).to_have_count(len(weights) * len(weights[0]))
        page.get_by_title("Layer 3, head 4").click()
        page.locator("#queries input").first.check()
        page.keyboard.press("ArrowDown")
        assert weights_shown(page) == weights[2][3][1]
        expect(page.locator("#keys .masked")).to_have_count(len(weights[0][0]) - 2 if kind == "decoder" else 0)
        page.press("#layer", "ArrowUp")
        assert weights_shown(page) == weights[1][3][1]
        expect(page.locator("#heads [aria-pressed=true]")).to_have_attribute("title", "Layer 2, head 4")

    page.fill("#sentence", "word " * 300)
    expect(page.locator("#attention-error")).to_contain_text("one sentence")
    expect(page.locator("#diagram")).to_be_hidden()


def place(page):
    return (
        page.input_value("#layer"),
        page.input_value("#head"),
        page.locator("#queries label:has(:checked)").inner_text(),
    )


def test_cross_attention_opens_on_a_head_that_aligns(page, t5_bundle):
    expect(page.locator("#diagram")).to_be_visible()
    page.get_by_label("Cross", exact=True).check()
    assert tuple(int(each) - 1 for each in place(page)[:2]) in read_manifest(t5_bundle).alignment_heads
    page.locator("#queries label", has_text="Katz").click()
    expect(page.locator("#strongest")).to_contain_text("looks most at cat")


def test_what_was_picked_stays_when_the_sentence_or_the_kind_changes(page):
    page.get_by_title("Layer 2, head 7").click()
    page.locator("#queries label", has_text="street").click()
    page.fill("#sentence", "This street is long.")
    expect(page.locator("#keys")).to_contain_text("long")
    assert place(page) == ("2", "7", "street")
    page.get_by_label("Cross", exact=True).check()
    assert place(page)[:2] == ("2", "7")
    page.get_by_label("Encoder").check()
    assert place(page) == ("2", "7", "street")
    expect(page.locator("#heads small")).to_have_text(["", *"12345678", *"123456"])


@pytest.mark.parametrize("width", [1000, 320])
def test_a_long_sentence_keeps_the_controls_and_the_token_in_view_and_no_word_is_cut(page, width):
    page.set_viewport_size({"width": width, "height": 720})
    page.fill("#sentence", "The responsibilities of the administration are many, and " * 7 + "we stop.")
    expect(page.locator("#keys")).to_contain_text("stop")
    page.locator("#queries input").last.check()
    page.select_option("#head", "2")
    page.locator("#layer").evaluate("(menu) => menu.scrollIntoView()")
    for each in ("#layer", "#queries label:has(:checked)"):
        expect(page.locator(each)).to_be_in_viewport()
    boxes = page.locator("#diagram, #diagram li, #diagram label, #kinds label, #sentence")
    assert set(boxes.evaluate_all("(all) => all.map((box) => box.scrollWidth - box.clientWidth)")) == {0}
