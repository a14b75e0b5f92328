"""Which device to use, and its back end."""

import os
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from tolka.service.engine.backend import Backend
from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu.backend import CpuBackend
from tolka.service.engine.cuda.backend import CudaBackend
from tolka.service.engine.cuda.driver import CudaUnusableError, Gpu
from tolka.service.engine.cuda.probe import usable_gpus
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.cuda_on_cpu import CudaOnCpuBackend
from tolka.service.errors import SetupError
from tolka.service.manifest import Device
from tolka.service.options import Options

_DEFAULT_KV_SHARE = 1 / 4  # of a GPU's memory; the rest is for weights, activations and the allocator's slack


class DeviceChoice(NamedTuple):
    device: Device
    reason: str


def choose_device(requested: Literal["auto", "cpu", "cuda"]) -> DeviceChoice:
    if requested == "cpu":
        return DeviceChoice("cpu", "it was asked for")
    try:
        gpus = usable_gpus() if requested == "auto" else _required_gpus()
    except CudaUnusableError as error:
        return DeviceChoice("cpu", f"CUDA cannot be used: {error}")
    return DeviceChoice("cuda", f"CUDA works on {', '.join(gpu.name for gpu in gpus)}")


def open_backend(bundles: Sequence[Bundle], options: Options, alone: Callable[[], bool]) -> Backend:
    foreign = [bundle for bundle in bundles if bundle.manifest.device != options.device]
    if options.device == "cpu":
        return (CudaOnCpuBackend if foreign else CpuBackend)(bundles, options, alone)
    if foreign:
        raise SetupError(
            f"The bundle {foreign[0].folder} was made for the CPU. "
            "Remake it with `tolka export --device cuda`, or run it with --device cpu."
        )
    gpus = _required_gpus()
    capture = os.environ.get("TOLKA_CUDA_GRAPHS") != "0"
    default_bytes = int(len(gpus) * min(gpu.memory_bytes for gpu in gpus) * _DEFAULT_KV_SHARE)
    providers = [Provider("cuda", gpu.number, capture) for gpu in gpus]
    return CudaBackend(bundles, providers, options.kv_memory_bytes or default_bytes)


def _required_gpus() -> list[Gpu]:
    try:
        return usable_gpus()
    except CudaUnusableError as error:
        raise SetupError(f"CUDA cannot be used: {error}. Fix that, or use --device cpu.") from error
