import pytest

from tests.service.text.fakes import FakeModel, run, seen_in, shout
from tolka.service.errors import InvalidRequestError
from tolka.service.text.formats import Format


def srt(*texts, seconds_apart=2):
    starts = (number * seconds_apart for number in range(len(texts)))
    return "\n".join(
        f"{number}\n00:00:{start:02},000 --> 00:00:{start + 1:02},500\n{text}\n"
        for number, (start, text) in enumerate(zip(starts, texts, strict=True), 1)
    )


def test_a_sentence_over_two_cues_is_translated_whole_and_shared_out():
    model = FakeModel(lambda _: "Wenn du morgen kommst, bring bitte den Hund mit.")
    result = run(srt("<i>If you come tomorrow,</i>", "<i>please bring\nthe dog.</i>"), model, Format.SUBTITLES)
    assert model.seen == ["If you come tomorrow, please bring the dog."]
    assert result.text == srt("<i>Wenn du morgen kommst,</i>", "<i>bring bitte den\nHund mit.</i>")


def test_text_without_spaces_is_shared_out_too():
    result = run(srt("If you come,", "bring the dog."), FakeModel(lambda _: "你来的话，带上狗。"), Format.SUBTITLES)
    assert result.text == srt("你来的话，", "带上狗。")


def test_no_cue_is_left_empty():
    model = FakeModel(lambda sentence: {"the price list": "Preisliste"}.get(sentence, sentence.upper()))
    assert run(srt("the price", "list"), model, Format.SUBTITLES).text == srt("THE PRICE", "LIST")


def test_speakers_sounds_and_long_pauses_part_sentences():
    assert seen_in(srt("- Ready\n- Not yet", "[door slams]", "ANN: Who is it"), Format.SUBTITLES) == [
        "Ready",
        "Not yet",
        "door slams",
        "Who is it",
    ]
    assert seen_in(srt("and then", "we left", seconds_apart=20), Format.SUBTITLES) == ["and then", "we left"]


def test_a_sentence_runs_on_after_an_aside_but_not_after_a_sound():
    assert seen_in(srt("It lies deep (very deep)", "below the reef", "(waves)", "and so on"), Format.SUBTITLES) == [
        "It lies deep (very deep) below the reef",
        "waves",
        "and so on",
    ]


def test_webvtt_keeps_all_but_its_cue_text():
    frame = "WEBVTT - title\n\nNOTE keep\nthis\n\nSTYLE\n::cue {{ color: red }}\n\n"
    frame += "intro\n00:01.000 --> 00:02.000 line:0\n<v Ann>{}\n"
    assert run(frame.format("salt &amp; pepper"), FakeModel(shout), Format.SUBTITLES).text == frame.format(
        "SALT &amp; PEPPER"
    )


def test_text_without_cues_is_refused():
    with pytest.raises(InvalidRequestError, match="no SRT or WebVTT cues"):
        run("Just some words.", FakeModel(), Format.SUBTITLES)


@pytest.mark.parametrize(("end", "start"), [("...", "..."), ("…", "… "), ("", "...")])
def test_dots_that_carry_a_sentence_over_stay_at_the_break(end, start):
    model = FakeModel(lambda _: "Ich würde gern kommen, aber es regnet.")
    result = run(srt(f"I would like to come{end}", f"{start}but it rains."), model, Format.SUBTITLES)
    assert model.seen == ["I would like to come but it rains."]
    assert result.text == srt(f"Ich würde gern kommen{end or ','}", f"{start}aber es regnet.")


def test_dots_behind_a_tag_start_a_new_sentence():
    text = srt("<i>I would come...</i>", "<i>...but it rains.</i>")
    assert seen_in(text, Format.SUBTITLES) == ["I would come...", "but it rains."]
