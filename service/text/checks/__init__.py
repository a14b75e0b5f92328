"""Is this translation sound? Each check is true of a try that has its fault. May import `split` and below."""

from collections.abc import Callable

from tolka.service.text.checks.attempt import Try
from tolka.service.text.checks.lengths import drops_a_clause, is_too_long, is_too_short
from tolka.service.text.checks.values import changes_a_unit, loses_a_name, loses_a_number, loses_a_stand_in
from tolka.service.text.checks.wording import copies, invents, runs_away, stays_untranslated

Check = Callable[[Try], object]

UNUSABLE: set[Check] = {runs_away, invents}
LOSSES: set[Check] = {loses_a_number, changes_a_unit, loses_a_stand_in}
UNUSUAL_LENGTHS: set[Check] = {is_too_short, is_too_long}
CHECKS = UNUSABLE | LOSSES | UNUSUAL_LENGTHS | {copies, stays_untranslated, loses_a_name, drops_a_clause}
