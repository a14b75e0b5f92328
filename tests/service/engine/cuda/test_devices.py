"""Choosing a device. GPUs are hidden or pretended, so these tests hold on any machine."""

import ctypes
import platform
import subprocess
import sys

import pytest

from tests.servers import TOLKA, environment
from tolka.service.engine import devices
from tolka.service.engine.cuda import probe
from tolka.service.engine.cuda.driver import CudaUnusableError, Gpu, visible_gpus
from tolka.service.engine.runtime import onnxruntime
from tolka.service.errors import STATUSES, SetupError
from tolka.service.options import MIB, Options

WITH_A_GPU_THAT_DOES_NOT_WORK = """
from tolka.service.engine.cuda import driver as cuda_driver
from tolka.service.engine.cuda import probe as cuda_probe
cuda_probe.visible_gpus = lambda major: [cuda_driver.Gpu(0, "Pretended", 1 << 30, (10, 0))]
from tolka.cli.main import main
main()
"""

WHAT_AUTO_LOADS = """
import psutil
from tolka.service.engine.devices import choose_device
print(*choose_device("auto"), sep="\\n")
print([each.path for each in psutil.Process().memory_maps() if "providers_cuda" in each.path or "cublas" in each.path])
"""


def without_gpus(*command):
    return subprocess.run(command, env=environment({"CUDA_VISIBLE_DEVICES": ""}), capture_output=True, text=True)


@pytest.mark.parametrize(
    "command",
    [
        (*TOLKA, "serve"),
        (*TOLKA, "translate", "--to", "de", "Hello."),
        (sys.executable, "-c", WITH_A_GPU_THAT_DOES_NOT_WORK, "serve"),
    ],
    ids=["serve", "translate", "a driver but no working CUDA"],
)
def test_cuda_fails_with_one_line(command):
    result = without_gpus(*command, "--device", "cuda")
    (line,) = result.stderr.splitlines()
    assert line.startswith("tolka: CUDA cannot be used: ") and line.endswith("--device cpu.")
    assert (result.returncode, result.stdout) == (STATUSES[SetupError].exit_code, "")


@pytest.mark.skipif(sys.platform == "darwin", reason="psutil lists no memory maps there")
def test_auto_takes_the_cpu_says_why_and_loads_nothing_of_cuda():
    result = without_gpus(sys.executable, "-c", WHAT_AUTO_LOADS)
    device, reason, libraries = result.stdout.splitlines()
    assert (device, libraries, result.stderr) == ("cpu", "[]", "")
    assert reason.startswith("CUDA cannot be used: ")


class Driver:
    """Answers as the NVIDIA driver's library does: with a status, and through pointers."""

    def __init__(self, status=0, version=13010, count=2):
        self.cuInit = lambda flags: status
        self.cuDriverGetVersion = lambda answer: self._answer(answer.contents, version)
        self.cuDeviceGetCount = lambda answer: self._answer(answer.contents, count)
        self.cuDeviceGet = lambda answer, number: self._answer(answer.contents, 10 + number)
        self.cuDeviceGetName = lambda answer, size, device: self._answer(answer, b"Card %d" % device)
        self.cuDeviceTotalMem_v2 = lambda answer, device: self._answer(answer.contents, device << 32)
        self.cuDeviceGetAttribute = lambda answer, kind, device: self._answer(answer.contents, {75: 8, 76: 6}[kind])

    @staticmethod
    def _answer(place, value):
        place.value = value
        return 0


def test_the_driver_lists_its_gpus(monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", lambda name: Driver())
    assert visible_gpus(13) == [Gpu(0, "Card 10", 10 << 32, (8, 6)), Gpu(1, "Card 11", 11 << 32, (8, 6))]


@pytest.mark.parametrize(
    ("driver", "cause"),
    [
        (Driver(status=100), "no GPU is visible"),
        (Driver(count=0), "no GPU is visible"),
        (Driver(status=803), "error 803"),
        (Driver(version=12080), "runs CUDA 12, and CUDA 13 is needed"),
    ],
)
def test_the_driver_s_refusals_are_named(monkeypatch, driver, cause):
    monkeypatch.setattr(ctypes, "CDLL", lambda name: driver)
    with pytest.raises(CudaUnusableError, match=cause):
        visible_gpus(13)


@pytest.mark.skipif(sys.platform != "linux" or platform.machine() != "x86_64", reason="needs onnxruntime-gpu")
@pytest.mark.parametrize(
    ("generation", "cause"),
    [((10, 0), "B200, is sm_100, and onnxruntime has code only for sm_75, .*, sm_120$"), ((8, 7), "fails: no image$")],
)
def test_a_chip_that_onnxruntime_has_no_code_for_is_named(monkeypatch, generation, cause):
    def fail(provider):
        raise RuntimeError("no image")

    monkeypatch.setattr(probe, "visible_gpus", lambda major: [Gpu(0, "B200", 1 << 30, generation)])
    monkeypatch.setattr(probe, "_run_example", fail)
    monkeypatch.setattr(onnxruntime(), "preload_dlls", lambda: None)
    with pytest.raises(CudaUnusableError, match=cause):
        probe.usable_gpus.__wrapped__()


def test_each_gpu_gets_a_worker_and_a_quarter_of_the_smallest_one_s_memory(monkeypatch, toy):
    gpus = [Gpu(0, "Large", 960 * MIB, (9, 0)), Gpu(1, "Small", 96 * MIB, (7, 5))]
    monkeypatch.setattr(devices, "usable_gpus", lambda: gpus)
    assert devices.choose_device("auto") == ("cuda", "CUDA works on Large, Small")
    backend = devices.open_backend([toy], Options(device="cuda"), lambda: False)
    assert (backend.workers, backend.kv_memory_bytes, backend.cheap_pools) == (2, 48 * MIB, False)


@pytest.mark.gpu
def test_auto_takes_the_gpu():
    assert devices.choose_device("auto").device == "cuda"
