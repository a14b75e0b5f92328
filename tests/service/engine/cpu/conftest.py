import pytest

from tolka.service.engine.cpu.target import Target
from tolka.service.errors import SetupError

BUILDS = {
    "native": {"TOLKA_INSTRUCTIONS": "native"},
    "avx2, with bounds checks": {"TOLKA_INSTRUCTIONS": "avx2", "NUMBA_BOUNDSCHECK": "1"},
    "generic": {"TOLKA_INSTRUCTIONS": "generic"},
}


@pytest.fixture(params=BUILDS)
def target(request, monkeypatch):
    """Holds the test to each way of compiling the kernels in turn."""
    for name, value in BUILDS[request.param].items():
        monkeypatch.setenv(name, value)
    try:
        return Target.chosen()
    except SetupError:
        pytest.skip("This CPU has no AVX2.")
