"""The child process that makes the shelf's entries, and sends them to its standard output.

python -m tolka.service.engine.cpu.maker kernels | graphs BUNDLE FINGERPRINT
"""

import os
import sys
from pathlib import Path

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu.shelf import Arrays, send
from tolka.service.engine.cpu.target import Target


def _make(kind: str, folder: str = "", fingerprint: str = "") -> Arrays:
    if kind == "kernels":
        # Numba would optimise every function for this CPU, and again within each caller. `build` does it once.
        os.environ["NUMBA_OPT"] = "0"
        os.environ.pop("NUMBA_DISABLE_JIT", None)
        from tolka.service.engine.cpu.kernels.build import build

        return build(Target.chosen())
    from tolka.service.engine.cpu.fusing.fuse import fuse

    made = fuse(Path(folder), Target.chosen().plain_avx2)
    if Bundle.open(Path(folder)).fingerprint != fingerprint:  # or one model would be kept under another's key
        sys.exit("the bundle changed meanwhile")
    return made


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # whatever a library prints must not reach the pipe
        send(_make(*sys.argv[1:]), pipe)
