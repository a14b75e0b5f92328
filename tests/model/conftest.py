from pathlib import Path

import pytest

from tests.toy import toy_checkpoint


@pytest.fixture
def toy(tmp_path: Path):
    """Makes a copy of a toy checkpoint that a test is free to damage."""
    return lambda family, name="toy": toy_checkpoint(family, tmp_path / name)
