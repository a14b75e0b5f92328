"""Is this translation sound? Each check is true of a try that has its fault. May import `split` and below."""

from collections.abc import Callable

from tolka.service.text.checks.attempt import Try
from tolka.service.text.checks.lengths import drops_a_clause, drops_a_sentence, is_too_long, is_too_short
from tolka.service.text.checks.values import (
    changes_a_unit,
    changes_a_value,
    loses_a_name,
    loses_a_stand_in,
    loses_a_tagged_name,
)
from tolka.service.text.checks.wording import copies, invents, runs_away, stays_untranslated

Check = Callable[[Try], object]

UNUSABLE: set[Check] = {runs_away, invents}
LOSSES: set[Check] = {changes_a_value, changes_a_unit, loses_a_stand_in}
UNUSUAL_LENGTHS: set[Check] = {is_too_short, is_too_long}
LOST_NAMES: set[Check] = {loses_a_name, loses_a_tagged_name}
SHORTFALLS: set[Check] = {is_too_short, drops_a_clause, drops_a_sentence}
CHECKS = UNUSABLE | LOSSES | UNUSUAL_LENGTHS | LOST_NAMES | SHORTFALLS | {copies, stays_untranslated}
