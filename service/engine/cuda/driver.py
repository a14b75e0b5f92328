"""Asks the NVIDIA driver which GPUs there are. onnxruntime would offer CUDA even on a machine with none."""

import ctypes
import sys
from typing import NamedTuple

_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE
_NAME_BYTES = 256
_MAJOR, _MINOR = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*


class CudaUnusableError(Exception):
    """Its text is the cause, as a clause."""


class Gpu(NamedTuple):
    number: int  # among those that CUDA_VISIBLE_DEVICES leaves
    name: str
    memory_bytes: int
    generation: tuple[int, int]  # NVIDIA's compute capability


def visible_gpus(cuda_major: int) -> list[Gpu]:
    """At least one, with a driver that runs this major version of CUDA."""
    try:
        driver = ctypes.CDLL(_LIBRARY)
    except OSError as error:
        raise CudaUnusableError("no NVIDIA driver is installed") from error

    def call(function: str, *arguments: object) -> None:
        if status := getattr(driver, function)(*arguments):
            cause = "no GPU is visible" if status == _NO_DEVICE else f"the NVIDIA driver fails with error {status}"
            raise CudaUnusableError(cause)

    def ask(function: str, *arguments: object) -> int:
        answer = ctypes.c_int()
        call(function, ctypes.pointer(answer), *arguments)
        return answer.value

    def describe(number: int) -> Gpu:
        device, name, memory = ask("cuDeviceGet", number), ctypes.create_string_buffer(_NAME_BYTES), ctypes.c_size_t()
        call("cuDeviceGetName", name, _NAME_BYTES, device)
        call("cuDeviceTotalMem_v2", ctypes.pointer(memory), device)
        generation = ask("cuDeviceGetAttribute", _MAJOR, device), ask("cuDeviceGetAttribute", _MINOR, device)
        return Gpu(number, name.value.decode(errors="replace"), memory.value, generation)

    call("cuInit", 0)
    if (offered := ask("cuDriverGetVersion") // 1000) < cuda_major:
        raise CudaUnusableError(f"the NVIDIA driver runs CUDA {offered}, and CUDA {cuda_major} is needed")
    if not (count := ask("cuDeviceGetCount")):
        raise CudaUnusableError("no GPU is visible")
    return [describe(number) for number in range(count)]
