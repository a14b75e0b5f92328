"""Carries out a Dockerfile's instructions with bubblewrap, where there is no container engine.

A stage is a folder that becomes `/`. The host's system folders and Python stand in for the base image, read-only.
An instruction that is not understood is an error, so the Dockerfile cannot drift away from its replay.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template

from tests.deploy.programs import ROOT, program

_SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", "/sys", sys.base_prefix)
_BASE_PATH = f"{sys.base_prefix}/bin:/usr/bin:/bin"
# How the host reaches its package and model servers. A build needs that; a running container gets none of it.
_NETWORK_VARIABLES = ("PIP_", "HF_HUB_", "HF_ENDPOINT", "CONDA_SSL", "MAMBA_SSL", "SSL_", "REQUESTS_", "CURL_", "HTTP")


@dataclass
class Image:
    root: Path
    variables: dict[str, str]
    settings: dict[str, str] = field(default_factory=dict)  # the last USER, WORKDIR, CMD and so on

    def command(self, instruction: str) -> list[str]:
        """The list that ends an ENTRYPOINT, CMD or HEALTHCHECK."""
        return json.loads(self.settings[instruction][self.settings[instruction].index("[") :])

    def run(self, command: Sequence[str], mounts: Mapping[str, Path]) -> subprocess.CompletedProcess[str]:
        """As `docker run --network none --read-only` would, with read-only mounts."""
        user, group = self.settings["USER"].split(":")
        options = ["--unshare-net", "--unshare-ipc"]
        for target, source in mounts.items():
            options += ["--ro-bind", str(source), target]
        options += ["--remount-ro", "/", "--remount-ro", "/dev"]
        if os.geteuid() == 0:  # in a user namespace, root's files would count as the user's own
            options += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
            command = ["setpriv", "--reuid", user, "--regid", group, "--clear-groups", *command]
        else:
            options += ["--unshare-user", "--uid", user, "--gid", group]
        return subprocess.run([*self.sandbox(), *options, *command], env=self.variables, capture_output=True, text=True)

    def sandbox(self) -> list[str]:
        options = ["--die-with-parent", "--unshare-pid", "--bind", str(self.root), "/", "--proc", "/proc"]
        for folder in _SYSTEM_FOLDERS:
            options += ["--ro-bind-try", folder, folder]
        return [program("bwrap"), *options, "--dev", "/dev", "--chdir", self.settings.get("WORKDIR", "/")]

    def path(self, inside: str) -> Path:
        return self.root / inside.lstrip("/")


class Build:
    def __init__(self, folder: Path, arguments: Mapping[str, str]) -> None:
        """`folder` is for the work. Files can be added to `context` before a stage is asked for."""
        self.context = _copy_context(folder / "context")
        self._folder, self._arguments = folder, arguments
        self._stages = _read_stages((ROOT / "Dockerfile").read_text())
        self._built: dict[str, Image] = {}

    def stage(self, name: str) -> Image:
        if name not in self._built:
            base, instructions = self._stages[name]
            image, arguments = self._start_from(base, self._folder / name), {}
            for instruction, text in instructions:
                self._apply(image, arguments, instruction, text)
            self._built[name] = image
        return self._built[name]

    def _start_from(self, base: str, root: Path) -> Image:
        if base in self._stages:
            parent = self.stage(base)
            _copy(parent.root, root)
            return replace(parent, root=root, variables=dict(parent.variables), settings=dict(parent.settings))
        image = Image(root, {"PATH": _BASE_PATH})
        for folder in ("/tmp", sys.base_prefix):
            image.path(folder).mkdir(parents=True)
        if base.startswith("mambaorg/micromamba:"):
            _copy(Path(program("micromamba", "conda-forge offers it.")).resolve(), image.path("/bin/micromamba"))
        elif not base.startswith("python:"):
            raise NotImplementedError(f"FROM {base}")
        return image

    def _apply(self, image: Image, arguments: dict[str, str], instruction: str, text: str) -> None:
        match instruction:
            case "ARG":
                name, default = text.split("=")
                arguments[name] = self._arguments.get(name, default)
            case "ENV":
                assignments = shlex.split(Template(text).substitute(image.variables))
                image.variables.update(assignment.split("=", 1) for assignment in assignments)
            case "COPY":
                *sources, target = text.split()
                origin = self.context
                if sources[0].startswith("--from="):
                    origin = self.stage(sources.pop(0).removeprefix("--from=")).root
                for source in sources:
                    _copy(origin / source.lstrip("/"), image.path(target) / (Path(source).name * target.endswith("/")))
            case "RUN":
                network = {name: value for name, value in os.environ.items() if name.startswith(_NETWORK_VARIABLES)}
                variables = network | {"HOME": "/tmp"} | arguments | image.variables
                subprocess.run([*image.sandbox(), "sh", "-c", text], env=variables, check=True)
            case "WORKDIR" | "USER" | "EXPOSE" | "HEALTHCHECK" | "ENTRYPOINT" | "CMD":
                image.settings[instruction] = text
            case _:
                raise NotImplementedError(instruction)


def _read_stages(dockerfile: str) -> dict[str, tuple[str, list[tuple[str, str]]]]:
    """Each stage's base and instructions, by name."""
    stages: dict[str, tuple[str, list[tuple[str, str]]]] = {}
    for line in dockerfile.replace("\\\n", "").splitlines():
        instruction, _, text = line.partition(" ")
        if instruction == "FROM":
            base, name = text.split(" AS ")
            stages[name] = (base, [])
        elif line and not line.startswith("#"):
            stages[name][1].append((instruction, text))
    return stages


def _copy_context(context: Path) -> Path:
    """What .dockerignore lets through, given that it shuts out everything and then names exceptions."""
    everything, *rules = (ROOT / ".dockerignore").read_text().split()
    assert everything == "*"
    for rule in rules:
        if not rule.startswith("!"):
            for folder in list(context.glob(rule)):
                shutil.rmtree(folder)
        elif rule != "!bundles":  # a developer's own, and large
            _copy(ROOT / rule[1:], context / rule[1:])
    return context


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)
