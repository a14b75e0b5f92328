import numpy as np
from playwright.sync_api import expect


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
