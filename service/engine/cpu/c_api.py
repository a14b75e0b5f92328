"""onnxruntime through its C interface. Its Python module can take operators only from a shared library."""

import ctypes
import importlib.util
import json
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import binding
from numpy.typing import NDArray

from tolka.service.engine.cpu.api_table import API_PLACES, API_VERSION
from tolka.service.engine.cpu.layout import ANY_FILE, DOMAIN
from tolka.service.engine.cpu.shelf import Arrays, UnfusedError
from tolka.service.engine.cpu.target import Target
from tolka.service.engine.runtime import FATAL_ONLY, SPIN_SETTING

_Handle = ctypes.c_void_p
_ELEMENTS = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9}  # ONNX's numbers
_LIBRARIES = ("libonnxruntime.so*", "libonnxruntime.*dylib", "onnxruntime.dll")
_WEIGHTS_FOLDER_SETTING = b"session.model_external_initializers_file_folder_path"
_OPERATOR_VERSION = 16  # of the struct OrtCustomOp: the first whose kernels can fail


@cache
def _table() -> int:
    package = importlib.util.find_spec("onnxruntime")
    assert package and package.origin
    found = [path for name in _LIBRARIES for path in Path(package.origin).with_name("capi").glob(name)]
    if not found:
        raise UnfusedError("this build of onnxruntime has no C library")
    get_base = ctypes.CDLL(str(found[0])).OrtGetApiBase
    get_base.restype = ctypes.POINTER(ctypes.CFUNCTYPE(_Handle, ctypes.c_uint32))
    if not (table := get_base()[0](API_VERSION)):
        raise UnfusedError(f"onnxruntime is older than 1.{API_VERSION}")
    return int(table)


@cache
def _function(name: str, arguments: int) -> Any:
    """Every argument that we pass is a pointer or an integer, and so fits a pointer's register."""
    address = ctypes.cast(_table(), ctypes.POINTER(_Handle))[API_PLACES[name]]
    return ctypes.CFUNCTYPE(_Handle, *[_Handle] * arguments)(address)


def call(name: str, *arguments: object) -> None:
    if status := _function(name, len(arguments))(*arguments):
        message = ctypes.string_at(_function("GetErrorMessage", 1)(status)).decode(errors="replace")
        _function("ReleaseStatus", 1)(status)
        raise RuntimeError(message)


def _create(name: str, *arguments: object) -> int:
    call(name, *arguments, ctypes.byref(created := _Handle()))
    assert created.value
    return created.value


def _owned_by(owner: object, kind: str, handle: int, *needs: object) -> int:
    """Releases the handle when its owner goes, and keeps what it `needs` alive until then."""
    release = _function(f"Release{kind}", 1)
    weakref.finalize(owner, lambda *_: release(handle), *needs).atexit = False  # at exit, a worker may be running
    return handle


@cache
def _environment() -> int:
    environment = _create("CreateEnv", FATAL_ONLY, b"tolka")
    call("DisableTelemetryEvents", environment)
    return environment


@cache
def _main_memory() -> int:
    return _create("CreateCpuMemoryInfo", 0, 0)


class Tensors:
    """Arrays by name, as onnxruntime sees them. It reads and writes them in place."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.names = (ctypes.c_char_p * len(arrays))(*map(str.encode, arrays))
        self.values = (_Handle * len(arrays))(*map(self._wrap, arrays.values()))

    def _wrap(self, array: NDArray[Any]) -> int:
        assert array.flags.c_contiguous
        memory = _main_memory(), array.ctypes.data, array.nbytes
        layout = (ctypes.c_int64 * array.ndim)(*array.shape), array.ndim, _element(array.dtype)
        return _owned_by(self, "Value", _create("CreateTensorWithDataAsOrtValue", *memory, *layout), array)


@cache
def _element(dtype: Any) -> int:
    return _ELEMENTS[str(dtype)]


class Operators:
    """Machine code from `kernels.build`, loaded as a domain of operators."""

    def __init__(self, built: Arrays, target: Target) -> None:
        self._code = binding.create_mcjit_compiler(binding.parse_assembly(""), target.machine())
        self._code.add_object_file(binding.ObjectFileRef.from_data(built["code"].tobytes()))
        self._code.finalize_object()
        self._kept: list[Any] = []
        self.domain = _owned_by(self, "CustomOpDomain", _create("CreateCustomOpDomain", DOMAIN.encode()))
        for name, (inputs, outputs) in json.loads(built["operators"].tobytes()).items():
            call("CustomOpDomain_Add", self.domain, self._definition(name, inputs, outputs))

    def _definition(self, name: str, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        def callback(answer: Callable[..., int], arguments: int) -> Any:
            self._kept.append(ctypes.CFUNCTYPE(ctypes.c_size_t, *[ctypes.c_size_t] * arguments)(answer))
            return ctypes.cast(self._kept[-1], _Handle)

        def create_kernel(operator: int, api: int, info: int, state: int) -> int:
            _Handle.from_address(state).value = api  # so that no address is compiled into a kernel
            return 0

        text, zero = ctypes.create_string_buffer(name.encode()), callback(lambda _: 0, 1)
        definition = (_Handle * 32)(
            _OPERATOR_VERSION,
            None,  # CreateKernel, which its second version replaces
            callback(lambda _: ctypes.addressof(text), 1),
            zero,  # the provider: the CPU
            callback(lambda _, index: _ELEMENTS[inputs[index]], 2),
            callback(lambda _: len(inputs), 1),
            callback(lambda _, index: _ELEMENTS[outputs[index]], 2),
            callback(lambda _: len(outputs), 1),
            None,  # KernelCompute, likewise
            *[zero] * 8,  # nothing to destroy; no input or output is optional, variadic or in other memory
            callback(create_kernel, 4),
            self._code.get_function_address(name),
        )
        self._kept.append(definition)
        return definition


class SharedWeights:
    """A model's weights. Its sessions share them, and the copies that onnxruntime packs for its products."""

    def __init__(self, arrays: Arrays) -> None:
        self.tensors = Tensors(arrays)
        self.packed = _owned_by(self, "PrepackedWeightsContainer", _create("CreatePrepackedWeightsContainer"))


class Session:
    """A run holds no interpreter lock, and any number of threads may run at once."""

    def __init__(self, graph: bytes, weights: SharedWeights, operators: Operators, threads: int) -> None:
        options = _owned_by(self, "SessionOptions", _create("CreateSessionOptions"))
        self.configure(options, threads)
        call("AddCustomOpDomain", options, operators.domain)
        call("AddSessionConfigEntry", options, _WEIGHTS_FOLDER_SETTING, bytes(ANY_FILE.parent))
        for name, value in zip(weights.tensors.names, weights.tensors.values, strict=True):
            call("AddInitializer", options, name, value)
        source = _environment(), graph, len(graph), options, weights.packed
        session = _create("CreateSessionFromArrayWithPrepackedWeightsContainer", *source)
        self._session = _owned_by(self, "Session", session, weights, operators)

    def configure(self, options: int, threads: int) -> None:
        call("SetIntraOpNumThreads", options, threads)
        call("SetSessionGraphOptimizationLevel", options, 0)
        call("DisableMemPattern", options)  # it would keep a plan for every shape ever seen
        call("AddSessionConfigEntry", options, *map(str.encode, SPIN_SETTING))

    def run(self, inputs: Tensors, outputs: Tensors) -> None:
        given, wanted = (inputs.names, inputs.values, len(inputs.names)), (outputs.names, len(outputs.names))
        call("Run", self._session, None, *given, *wanted, outputs.values)
