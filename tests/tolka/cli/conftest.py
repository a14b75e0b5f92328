import io
import os
import subprocess
import sys
from unittest.mock import patch

import pytest

from tests.servers import PATIENCE_SECONDS, environment
from tolka.cli.main import main


@pytest.fixture
def tolka(tmp_path, monkeypatch, capfdbinary):
    """Runs the command in an empty folder and offline: here, or as `program` if one is given."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b"", variables=None, program=None):
        arguments = list(map(str, arguments))
        variables = environment({"HF_HUB_OFFLINE": 1} | (variables or {}))
        if program:
            done = subprocess.run(
                [*program, *arguments], input=stdin, env=variables, capture_output=True, timeout=PATIENCE_SECONDS
            )
            code, out, err = done.returncode, done.stdout, done.stderr
        else:
            capfdbinary.readouterr()
            with (
                patch.dict(os.environ, variables, clear=True),
                patch.multiple(sys, argv=["tolka", *arguments], stdin=io.TextIOWrapper(io.BytesIO(stdin))),
                pytest.raises(SystemExit) as ended,
            ):
                main()
            code, (out, err) = ended.value.code or 0, capfdbinary.readouterr()
        return subprocess.CompletedProcess(arguments, code, out.decode(), err.decode())

    return run
