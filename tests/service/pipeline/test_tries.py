import re

import pytest

from tests.service.text.fakes import FakeModel, run, seen_in, shout
from tolka.service.messages import WarningKind
from tolka.service.text.checks.attempt import Output
from tolka.service.text.formats import Format

LONG = "The gardeners planted a row of young apple trees behind the school."
INVENTED = Output("Das Hotel liegt sehr zentral und hat ein gutes Frühstück.", doubtful=True)


def kinds(result):
    return [warning.kind for warning in result.warnings]


@pytest.mark.parametrize("bad", ["Haus und Haus und Haus und Haus und", Output("Das", complete=False), "", "..."])
def test_a_runaway_is_retried_once_and_then_the_source_is_kept(bad):
    mended = run("The house", FakeModel(lambda _: bad, retry=shout))
    assert (mended.text, kinds(mended)) == ("THE HOUSE", [])

    model = FakeModel(lambda _: bad)
    kept = run("The house", model)
    assert (kept.text, kinds(kept), len(model.seen)) == ("The house", [WarningKind.SOURCE_KEPT], 2)
    assert "house" not in kept.warnings[0].message


@pytest.mark.parametrize("mark", ",;:")
def test_halves_meet_at_one_mark(mark):
    first, second = f"The gardeners planted young apple trees{mark}", "with the children helping them all day."
    answers = {first: f"Die Gärtner pflanzten Apfelbäume{mark}", second: ", wobei die Kinder den ganzen Tag halfen."}
    result = run(f"{first} {second}", FakeModel(lambda source: answers.get(source, "Die Gärtner.")))
    assert result.text == f"Die Gärtner pflanzten Apfelbäume{mark} wobei die Kinder den ganzen Tag halfen."


def test_repetition_that_the_source_has_is_no_loop():
    result = run("No, no, no, no!", FakeModel(lambda _: "Nein, nein, nein, nein!"))
    assert (result.text, kinds(result)) == ("Nein, nein, nein, nein!", [])


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        (LONG, "Die Gärtner.", [WarningKind.UNUSUAL_LENGTH]),
        ("Good night", LONG, [WarningKind.UNUSUAL_LENGTH]),
        (LONG, "园丁在学校后面种了一排苹果树。", []),
        ("Terms and conditions", "AGB", []),
    ],
)
def test_an_unusual_length_gets_a_warning(source, translation, expected):
    result = run(source, FakeModel(lambda _: translation))
    assert (result.text, kinds(result)) == (translation, expected)


def test_a_dropped_clause_is_recovered():
    text = "It was late by then, and nobody wanted to carry the chairs back inside."
    result = run(text, FakeModel(lambda sentence: sentence.split(", ")[0].upper()))
    assert (result.text, kinds(result)) == (text.upper(), [])


def test_an_invented_sentence_is_translated_clause_by_clause():
    text = "Late in the game Okafor passed the ball, and Lindqvist scored."
    model = FakeModel(lambda sentence: INVENTED if sentence == text else shout(sentence))
    assert (run(text, model).text, len(model.seen)) == (text.upper(), 3)


@pytest.mark.parametrize("text", ["The cable is too short", LONG])
def test_an_invented_sentence_without_clauses_is_searched_for_another_way(text):
    model = FakeModel(lambda _: INVENTED, retry=shout)
    assert (run(text, model).text, model.seen) == (text.upper(), [text, text])


@pytest.mark.parametrize("retry", [lambda _: INVENTED, str])
@pytest.mark.parametrize("text", ["Cable too short", LONG])
def test_an_invention_is_never_returned(text, retry):
    result = run(text, FakeModel(lambda _: INVENTED, retry=retry))
    assert (result.text, kinds(result)) == (text, [WarningKind.SOURCE_KEPT])


@pytest.mark.parametrize(("target", "recovered"), [("de", True), ("fr", True), ("sv", False)])
def test_a_slight_shortfall_counts_only_where_translations_grow(target, recovered):
    clause, rest = "Built for the long winters of the north,", f"{LONG[:-1].lower()} and watered them."
    text = f"{clause} {rest}"
    result = run(text, FakeModel(lambda sentence: shout(rest if sentence == text else sentence)), target=target)
    assert (result.text, kinds(result)) == (shout(text if recovered else rest), [])


@pytest.mark.parametrize(("target", "expected"), [("de", 'WE ARE CLOSED."'), ("fr", "WE ARE CLOSED. »")])
def test_the_closing_mark_of_a_long_quotation_is_not_lost(target, expected):
    assert run('We are closed."', FakeModel(lambda s: shout(s.strip('"'))), target=target).text == expected


def test_a_closing_mark_needs_no_stop_before_it():
    assert run('We are closed"', FakeModel(lambda s: shout(s.strip('"')))).text == 'WE ARE CLOSED"'


def test_a_short_quotation_that_is_copied_is_tried_without_its_mark():
    assert run('"Stay here.', FakeModel(lambda s: s if s[0] == '"' else shout(s))).text == '"STAY HERE.'


def test_a_mark_for_inches_is_not_taken_for_a_lost_quotation_mark():
    assert run('The screen has 24"', FakeModel(lambda _: "Der Schirm hat 24 Zoll")).text == "Der Schirm hat 24 Zoll"


@pytest.mark.parametrize(
    ("target", "written", "expected"),
    [("de", "Aber er traf.", "aber er traf."), ("fr", "L'ami marqua.", "l'ami marqua."), ("de", "Tore fielen.", None)],
)
def test_a_second_half_keeps_a_capital_only_if_its_word_may_need_one(target, written, expected):
    first, second = "Late in the game Okafor passed the ball,", "but his friend scored."
    model = FakeModel(lambda sentence: {first: shout(first), second: written}.get(sentence, INVENTED))
    assert run(f"{first} {second}", model, target=target).text == f"{shout(first)} {expected or written}"


def test_a_long_sentence_that_loses_a_number_is_halved_before_it_is_cut_at_the_number():
    first, second = "The old wooden ferry sank close to the harbour wall", "in about thirty metres (100 feet) of water."
    model = FakeModel(lambda sentence: shout(sentence if len(sentence) < 60 else re.sub(r" \(.*\)", "", sentence)))
    assert (run(f"{first} {second}", model).text, model.seen[2:]) == (shout(f"{first} {second}"), [first, second])


def test_a_quotation_tried_without_its_mark_keeps_its_full_stop():
    model = FakeModel(lambda sentence: sentence if sentence[0] == '"' else 'Wir sind die Besten".')
    assert run('"We are the best of the lot."', model).text == '"Wir sind die Besten".'


def test_markup_does_not_count_as_recovered_text():
    first, second = "In order to be able to make use of this tool,", "you will first of all need to log in."
    whole = "Um dieses tool zu nutzen, melden Sie sich zuerst an."
    answers = {first: "Um dieses tool zu nutzen,", second: "melden Sie sich an."}
    model = FakeModel(lambda sentence: answers.get(sentence, whole))
    text = f"{first} {second}".replace("tool", '<a href="https://example.org">tool</a>')
    assert (re.sub("<.*?>", "", run(text, model, Format.HTML).text), len(model.seen)) == (whole, 3)


def test_a_quotation_that_stays_english_is_tried_without_its_mark():
    model = FakeModel(lambda sentence: sentence if sentence[0] == '"' else shout(sentence))
    text = '"You have to see the garden with your own eyes," she said.'
    assert (run(text, model).text, model.seen) == (text.upper(), [text, text[1:]])


def test_a_changed_number_is_protected_and_tried_again():
    assert run("Take bus 471 home", FakeModel(lambda s: s.replace("471", "417").upper())).text == "TAKE BUS 471 HOME"


@pytest.mark.parametrize(
    ("source", "translation"),
    [("It costs 1,250.50", "Es kostet 1 250,50"), ("At 11:30 pm", "Um 23.30 Uhr"), ("Buy 2 eggs", "Kauf zwei Eier")],
)
def test_numbers_may_be_written_the_targets_way(source, translation):
    model = FakeModel(lambda _: translation)
    assert (run(source, model).text, len(model.seen)) == (translation, 1)


@pytest.mark.parametrize(
    ("amount", "misread"),
    [("3 miles", "3 km"), ("210 feet", "210 Meter"), ("$50", "50 €"), ("£2.8bn", "2,8 Milliarden US-Dollar")],
)
@pytest.mark.parametrize("stubborn", [False, True])
def test_a_unit_is_never_changed(amount, misread, stubborn):
    def translate(sentence):
        return shout(sentence.replace(amount, misread).replace("Z71", "Z71" + misread[misread.index(" ") :] * stubborn))

    model = FakeModel(translate, alphabet=lambda _: True)
    assert run(f"It is {amount} in all", model).text == f"IT IS {amount} IN ALL"


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("It is 3 miles (5 km) away", "Es ist 3 Meilen (5 Kilometer) weg"),
        ("The eurozone lost $5 million", "La zone euro a perdu 5 millions de dollars"),
        ("It costs £8, or 9 euros", "Es kostet 8 Pfund oder 9 €"),
    ],
)
def test_units_may_be_translated(source, translation):
    model = FakeModel(lambda _: translation, alphabet=lambda _: True)
    assert (run(source, model).text, len(model.seen)) == (translation, 1)


def test_a_sentence_that_stays_english_is_tried_with_a_capital():
    result = run("the cat sat down", FakeModel(lambda s: "Die Katze saß" if s[0] == "T" else s))
    assert (result.text, kinds(result)) == ("Die Katze saß", [])


@pytest.mark.parametrize("text", ["Great product for the price would buy it again", "Check this out: it is great"])
def test_a_long_or_divided_sentence_that_stays_english_is_translated_in_halves(text):
    result = run(text, FakeModel(lambda sentence: sentence if sentence == text else shout(sentence)))
    assert (result.text, kinds(result)) == (text.upper(), [])


def test_english_that_the_model_reworded_gives_way_to_the_source():
    result = run("I do not know what you mean", FakeModel(lambda _: "I know what you mean"))
    assert (result.text, kinds(result)) == ("I do not know what you mean", [WarningKind.SOURCE_KEPT])


def test_an_english_title_in_a_translation_is_no_fault():
    result = run("Read The Lord of the Rings", FakeModel(lambda _: "Lies The Lord of the Rings"))
    assert (result.text, kinds(result)) == ("Lies The Lord of the Rings", [])


def test_the_score_is_that_of_the_try_that_was_kept():
    model = FakeModel(lambda _: INVENTED._replace(score=-3.0), retry=lambda text: Output(shout(text), score=-0.25))
    assert run("The cable is too short", model).scores == (-0.25,)
    clauses = "Late in the game Okafor passed the ball, and Lindqvist scored."
    model = FakeModel(lambda text: Output(shout(text), doubtful=text == clauses, score=-len(text)))
    assert run(clauses, model).scores == (-40, -21)


def test_an_amount_that_is_lost_under_every_name_stays_as_written():
    model = FakeModel(lambda sentence: shout(re.sub(r"\S*\d\S* ", "", sentence)))
    assert run("Take bus 471 home", model).text == "TAKE BUS 471 HOME"


def test_a_sentence_that_needed_a_wider_search_gets_one_with_its_other_stand_ins():
    model = FakeModel(lambda text: Output(shout(text), doubtful=True), retry=lambda s: shout(s.replace("X1X", "")))
    assert run("Please open {name} today.", model).text == "PLEASE OPEN {name} TODAY."


@pytest.mark.parametrize(
    ("source", "wrong", "expected"),
    [
        ("Ask Mr. Black or Ms. White.", {"Black": "Schwarz"}, "Frag Mr. Black or Ms. White."),
        ("Ask for a ConnectTimeout.", {"ConnectTimeout": "Zeitlimit"}, "Frag for a ConnectTimeout."),
        ("Ask Mr President now.", {"President": "Präsident"}, "Frag Mr Präsident now."),
    ],
)
def test_a_surname_or_an_identifier_that_was_translated_is_protected(source, wrong, expected):
    def translate(text):
        return re.sub(r"\w+", lambda word: ({"Ask": "Frag"} | wrong).get(word[0], word[0]), text)

    assert run(source, FakeModel(translate)).text == expected


def test_another_script_may_respell_a_name():
    model = FakeModel(lambda _: "Спросите господина Блэка.")
    assert run("Ask Mr. Black now.", model, target="ru").text == "Спросите господина Блэка."


def test_a_sentence_that_vanishes_after_a_supposed_abbreviation_is_translated_alone():
    known = {"We sell fig.": "Wir verkaufen Feige.", "Come and buy it.": "Komm und kauf sie."}
    model = FakeModel(lambda text: known.get(text, "Komm und kauf sie dir."))
    assert run("We sell fig. Come and buy it.", model).text == "Wir verkaufen Feige. Komm und kauf sie."


def test_a_copied_phrase_is_tried_with_a_full_stop():
    assert run("Love it", FakeModel(lambda text: {"Love it.": "Ich liebe es."}.get(text, text))).text == "Ich liebe es"


def test_a_face_parts_the_words_around_it_unless_it_is_the_verb():
    model = FakeModel(shout)
    assert run("Great job :) see you soon. I <3 my dog.", model).text == "GREAT JOB :) SEE YOU SOON. I <3 MY DOG."
    assert model.seen == ["Great job", "see you soon.", "I X1X my dog."]


@pytest.mark.parametrize(
    ("output", "expected"),
    [('"Wohin? ", fragte sie.', '"Wohin?", fragte sie.'), ('Sie fragte: "Wohin" .', 'Sie fragte: "Wohin".')],
)
def test_a_stray_space_before_closing_punctuation_is_dropped(output, expected):
    assert run('"Where to?" she asked.', FakeModel(lambda _: output)).text == expected


@pytest.mark.parametrize(
    ("text", "format", "seen"),
    [
        ("[spoiler]He has it.[/spoiler]", Format.TEXT, "He has it."),
        ("<p>Hello <?php echo $user->name; ?>, come in.</p>", Format.HTML, "Hello X1X, come in."),
        ("<p><?php if ($a > 1): ?>Come in.<?php endif; ?></p>", Format.HTML, "Come in."),
    ],
)
def test_php_and_bbcode_are_kept_from_the_model(text, format, seen):
    assert seen_in(text, format) == [seen]
