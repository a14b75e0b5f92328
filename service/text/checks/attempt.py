"""One try at a sentence."""

from typing import NamedTuple

from tolka.service.text.split.sentences import Sentence


class Output(NamedTuple):
    """What a model wrote."""

    text: str
    complete: bool = True  # False: the length limit cut it short
    doubtful: bool = False  # the model was unsure throughout, as it is when it invents
    score: float = 0.0
    shaky: bool = False  # nearly doubtful


class Try(NamedTuple):
    sentence: Sentence
    source: str  # as the model was shown it
    output: Output
    text: str  # the output, tidied
    another_way: bool  # it took a wider search
    first_source: str  # of the first try, before any amounts were hidden
