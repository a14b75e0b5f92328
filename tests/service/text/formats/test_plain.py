import pytest

from tests.service.text.fakes import FakeModel, run, seen_in, shout
from tolka.service.errors import InvalidRequestError
from tolka.service.text.formats import MAX_CHARACTERS


@pytest.mark.parametrize(
    "sentences",
    [
        ["Ms. Reed met Dr. Lane at 5 p.m. on Friday.", "They left."],
        ["It takes approx. five hours, e.g. by train.", "Is that long?", "No!"],
        ["J. K. Lane wrote it.", "Read it."],
        ['He said, "Go home.', "It is late.", 'We are closed."', "Then he left."],
        ['"Why?" she asked.'],
        ["(See the plan.", "It is short.)"],
        ["The mill is ready, says Trade Minister Ann Reed, and it will open soon."],
        ["The firm, which makes Windows, says older Windows will lose support in May."],
        ["Veteran Norwegian ski racer Ann Reed has won again."],
        ["The road reaches the coast early Tuesday and the coast road is shut."],
        ["The tool runs on Linux and Windows (older Windows versions need a patch)."],
        ["Insert plug type A carefully into the plug socket."],
        ["Foods rich in natural vitamin A include carrots and other foods."],
        ["Our club recently joined The AI League as a member."],
        ["Open the file list and select This PC from the left pane."],
        ["Payment failed with error No payment method is available."],
        ['Common warnings look roughly "No space left" and other warnings are rare.'],
        ["Doctors often tell people to take vitamin A daily."],
        ["Copy all rows from server A to server B."],
        ["Most users say that button A looks better."],
        ["Write to me.", "Tom said no.", "Ann has no. 5."],
        ["Solve it for x.", "Ann cites Roe v. Wade."],
        ["thanks!!!", "see you"],
        ["we left early.", "it was raining"],
        ["Das war am 3. Mai.", "Dann kam der Regen."],
    ],
)
def test_sentences_are_found(sentences):
    model = FakeModel(shout)
    run(" ".join(sentences), model, source="de-AT" if "Mai" in sentences[0] else "en")
    assert model.seen == sentences


@pytest.mark.parametrize(
    ("text", "count"), [("今天下雨。我们在家！你呢？", 3), ("यह घर है। वह पेड़ है।", 2), ("هل أنت هنا؟ نعم أنا هنا.", 2)]
)
def test_sentences_are_found_in_other_scripts(text, count):
    assert len(seen_in(text, alphabet=lambda _: True)) == count


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "...",
        "3.14",
        "12 %",
        "https://example.org",
        "{name}: %d",
        "👍🏽 #yes",
        "$ npm install left-pad",
        "b)",
    ],
)
def test_text_without_words_never_reaches_the_model(text):
    assert seen_in(text) == []


def test_layout_stays_out_of_the_models_sight():
    text = "\ufeff  • one thing \r\n\r\n\t2. two things\n- [x] done\n> quoted 🎉\nleft\tright   far | last"
    assert seen_in(text) == ["one thing", "two things", "done", "quoted", "left", "right", "far", "last"]


def test_an_emoji_or_a_stop_without_a_space_may_end_a_sentence():
    assert seen_in("What a day 🎉 We love 🍕 and tea.See you soon") == [
        "What a day",
        "We love X1X and tea.",
        "See you soon",
    ]


def test_a_wrapped_sentence_is_translated_whole_and_wrapped_again():
    model = FakeModel(shout)
    result = run("The committee met on Monday and decided that\n  the bridge will stay open.", model)
    assert model.seen == ["The committee met on Monday and decided that the bridge will stay open."]
    assert result.text == "THE COMMITTEE MET ON MONDAY AND DECIDED THAT\n  THE BRIDGE WILL STAY OPEN."


def test_a_list_in_lower_case_is_not_taken_for_a_wrapped_sentence():
    lines = ["two large bags of flour from the mill by the river", "a dozen eggs"]
    assert seen_in("\n".join(lines)) == lines


def test_a_long_sentence_is_cut_between_clauses():
    clauses = ["When the rain had stopped at last,", "we walked down to the old harbour."]
    assert seen_in(" ".join(clauses), max_tokens=12) == clauses


def test_invisible_characters_and_rare_forms_are_folded():
    model = FakeModel(shout)
    assert run("A won\xadder\u200bful \ufb01sh… sch\x6f\u0308n", model).text == "A WONDERFUL FISH… SCHÖN"
    assert model.seen == ["A wonderful fish... schön"]


def test_upper_case_is_lowered_for_the_model_and_raised_again():
    model = FakeModel(lambda _: "Die Straße X1X ist zu")
    assert run("ROAD {name} IS CLOSED", model).text == "DIE STRASSE {name} IST ZU"
    assert model.seen == ["Road X1X is closed"]


def test_shouted_words_are_lowered_but_acronyms_are_not():
    model = FakeModel(lambda _: "Der USB ist zu alt", pairs={"zu": "too", "alt": "old"})
    assert run("The USB was TOO OLD", model).text == "Der USB ist ZU ALT"
    assert model.seen == ["The USB was too old"]


def test_only_the_branches_of_an_icu_message_are_translated():
    result = run("{n, plural, one {a file} other {{n} files}}", FakeModel(shout))
    assert result.text == "{n, plural, one {A FILE} other {{n} FILES}}"


def test_an_overlong_text_is_refused():
    with pytest.raises(InvalidRequestError, match="5,000,000 characters"):
        run("a" * (MAX_CHARACTERS + 1), FakeModel())


@pytest.mark.parametrize("unit", ["a", "ab ", "go {0} ", "出", "Go on. "])
def test_the_model_is_sent_no_more_than_a_long_text_holds(unit):
    text = unit * 3000
    assert sum(map(len, seen_in(text, alphabet=lambda _: True))) <= len(text)


def test_a_quoted_mail_is_unwrapped_and_keeps_its_marks():
    text = "> > The committee met on Monday and decided that\n> > the bridge will stay open."
    assert seen_in(text) == ["The committee met on Monday and decided that the bridge will stay open."]
    assert run(text, FakeModel(shout)).text == text.upper()


def test_a_line_that_ends_in_a_small_word_goes_on_before_a_name():
    text = "The committee met on Monday and wrote a letter to\nAnn Lee about the bridge."
    assert seen_in(text) == [text.replace("\n", " ")]


@pytest.mark.parametrize("text", ["(optional)", "[door slams]", '"Save"', "“Not now”"])
def test_a_word_or_two_are_translated_without_their_brackets(text):
    assert seen_in(text) == [text[1:-1]]


@pytest.mark.parametrize("mark", ["*", "**", "_"])
def test_chat_emphasis_follows_its_words(mark):
    model = FakeModel(lambda _: "Heute geht es nicht.", pairs={"Heute": "today"})
    assert run(f"It will not work {mark}today{mark}.", model).text == f"{mark}Heute{mark} geht es nicht."
    assert model.seen == ["It will not work today."]


def test_a_product_is_not_emphasis():
    assert seen_in("Take 2 * width * height") == ["Take 2 * width * height"]


@pytest.mark.parametrize(
    ("item", "translation", "expected"),
    [
        ("&Open", "Öffnen", "&Öffnen"),
        ("E&xit", "Beenden", "&Beenden"),
        ("Save &as...", "Sichern als...", "Sichern &als..."),
    ],
)
def test_a_menu_item_keeps_one_access_key(item, translation, expected):
    model = FakeModel(lambda _: translation, pairs={"Beenden": "Exit", "als": "as"})
    assert (run(item, model).text, model.seen) == (expected, [item.replace("&", "")])


def test_a_sentence_may_end_on_a_protected_span():
    assert seen_in("Visit example.org. Prices are low.") == ["Visit X1X.", "Prices are low."]


@pytest.mark.parametrize(
    "text", ["Let u be a vector", "Pls call me, i dont know if u can", "Frost ruins crop The frost came late."]
)
def test_the_model_is_shown_a_sentence_as_it_was_written(text):
    assert seen_in(text) == [text]
