import re

import pytest

from tolka.service.messages import UNKNOWN
from tolka.service.quirks import Quirks, quirks_of

T5 = quirks_of("t5")


@pytest.mark.parametrize(
    ("target", "expected"),
    [("de", "Öffne Ältere Änderungen"), ("fr", "À Noël, mon cœur naïf"), ("ro", "Şapte Ţări")],
)
def test_letters_that_the_model_has_no_token_for_are_filled_in(target, expected):
    output = re.sub("[ÖÄÀëœïŞŢ]", UNKNOWN, expected) + f" {UNKNOWN}"
    assert T5.fill_gaps(output, target).strip() == expected


@pytest.mark.parametrize("family", ["marian", "m2m-100", "nllb", "tolka"])
def test_no_other_family_is_treated_as_t5_is(family):
    quirks = quirks_of(family)
    assert quirks == Quirks()
    assert quirks.fill_gaps(f"{UNKNOWN}ber uns", "de") == "ber uns"
    assert quirks.least_sure_score(tuple(range(20)), after_search=True) < -5.0


def test_doubt_needs_a_few_tokens_and_is_not_hidden_by_repeats():
    assert T5.least_sure_score(tuple(range(8)), after_search=False) > -1.0
    assert T5.least_sure_score(tuple(range(7)), after_search=False) < -1.0
    assert T5.least_sure_score(tuple(range(12)), after_search=False) < -0.9
    assert T5.least_sure_score(tuple(range(12)), after_search=True) > -0.9
    assert T5.least_sure_score(tuple(range(6)) * 2, after_search=False) > -0.7
