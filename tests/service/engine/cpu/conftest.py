import os
from unittest.mock import patch

import pytest

from tolka.service.engine.cpu.target import Target
from tolka.service.errors import SetupError

BUILDS = {
    "native": {"TOLKA_INSTRUCTIONS": "native"},
    "avx2, with bounds checks": {"TOLKA_INSTRUCTIONS": "avx2", "NUMBA_BOUNDSCHECK": "1"},
    "generic": {"TOLKA_INSTRUCTIONS": "generic"},
}


@pytest.fixture(scope="module", params=BUILDS)
def target(request):
    """Holds the test to each way of compiling the kernels in turn."""
    with patch.dict(os.environ, BUILDS[request.param]):
        try:
            chosen = Target.chosen()
        except SetupError:
            pytest.skip("This CPU has no AVX2.")
        yield chosen
