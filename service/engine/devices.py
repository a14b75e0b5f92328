"""Which device to use, and its back end."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from tolka.service.engine.backend import Backend
from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu_backend import CpuBackend
from tolka.service.errors import SetupError
from tolka.service.manifest import Device
from tolka.service.options import Options


class DeviceChoice(NamedTuple):
    device: Device
    reason: str


def choose_device(requested: Literal["auto", "cpu", "cuda"]) -> DeviceChoice:
    if requested == "cuda":
        raise SetupError("This build has no CUDA back end. Use --device cpu.")
    return DeviceChoice("cpu", "it is the only back end")


def open_backend(bundles: Sequence[Bundle], options: Options, alone: Callable[[], bool]) -> Backend:
    return CpuBackend(bundles, options, alone)
