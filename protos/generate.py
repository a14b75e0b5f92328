"""Regenerates the .proto's formats, and the stubs: `python -m tolka.protos.generate`. Needs the `dev` extra."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from tolka.service.text.formats import TEXT_FORMATS

# Compiled by this path, the stubs import one another as `tolka.protos`.
PROTO = Path("tolka/protos/translator.proto")
IMPORT_ROOT = Path(__file__).parents[2]
_OUTPUTS = {
    PROTO: ("python", "grpc_python", "mypy", "mypy_grpc"),
    PROTO.with_name("google_v3.proto"): ("python", "mypy"),  # its callers bring Google's own stubs
}


def with_formats(proto: str) -> str:
    rows = (
        f"  // {each.label}: {' '.join(each.extensions)}\n  FORMAT_{each.name} = {number};\n"
        for number, each in enumerate(TEXT_FORMATS, 1)
    )
    return re.sub(r"(?<=FORMAT_UNSPECIFIED = 0;\n)[^}]*", "".join(rows), proto)


def generate(root: Path) -> None:
    """Write the stubs into `root`/tolka/protos."""
    plugins = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    for proto, kinds in _OUTPUTS.items():
        outputs = [f"--{kind}_out={root}" for kind in kinds]
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, proto.as_posix()]
        subprocess.run(command, cwd=IMPORT_ROOT, env=os.environ | {"PATH": plugins}, check=True)


if __name__ == "__main__":
    (IMPORT_ROOT / PROTO).write_text(with_formats((IMPORT_ROOT / PROTO).read_text()))
    generate(IMPORT_ROOT)
