from functools import cache

import pytest

from tests.toy import toy_checkpoint
from tolka.export.exporter import export_bundle
from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.devices import choose_device


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """A test runs on the CPU provider, and under `-m gpu` on CUDA, where having no GPU is a failure."""
    return choose_device(request.param).device


@pytest.fixture
def provider(device):
    return Provider(device)


@pytest.fixture(scope="session")
def toy_for(tmp_path_factory):
    """(family, precision) -> a toy checkpoint's folder, and its CUDA bundle"""

    @cache
    def export(family, precision):
        folder = tmp_path_factory.mktemp("cuda")
        export_bundle(str(toy_checkpoint(family, folder / "toy")), folder / family, "cuda", precision)
        return folder / "toy", Bundle.open(folder / family)

    return export


@pytest.fixture(scope="session")
def toy(toy_for):
    """In float32, so that results can be compared closely, and with T5's bias, which depends on each row's position."""
    return toy_for("gated-t5", "float32")[1]


@pytest.fixture(scope="session")
def toy_half(toy_for):
    return toy_for("marian", "float16")[1]


@pytest.fixture(scope="session")
def t5_half(t5_bundle_for):
    return Bundle.open(t5_bundle_for("cuda", "float16"))
