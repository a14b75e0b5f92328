"""The CPU that kernels are compiled for."""

import os
import platform
from typing import NamedTuple, Self

from llvmlite import binding

from tolka.service.errors import SetupError

_DOT_PRODUCTS = ("avx512vnni", "avxvnni", "amx-int8")  # with any of these, onnxruntime's product is the faster


class Target(NamedTuple):
    triple: str
    cpu: str  # LLVM's name for it
    features: str
    plain_avx2: bool  # AVX2, and no instruction that adds products of bytes in 32 bits
    checks_bounds: bool

    @classmethod
    def chosen(cls) -> Self:
        """This CPU, unless TOLKA_INSTRUCTIONS holds it to `avx2` or to the `generic` ones of its architecture."""
        triple, checks_bounds = binding.get_process_triple(), os.environ.get("NUMBA_BOUNDSCHECK") == "1"
        try:
            features = binding.get_host_cpu_features()
        except RuntimeError:  # LLVM cannot tell on every system; the CPU's name then stands for them
            features = binding.FeatureMap()
        match os.environ.get("TOLKA_INSTRUCTIONS") or "native":
            case "native":
                plain_avx2 = features.get("avx2", False) and not any(map(features.get, _DOT_PRODUCTS))
                return cls(triple, binding.get_host_cpu_name(), features.flatten(), plain_avx2, checks_bounds)
            case "avx2" if features.get("avx2"):
                return cls(triple, "x86-64-v3", "", True, checks_bounds)
            case "generic":
                return cls(triple, "generic", "", False, checks_bounds)
        raise SetupError(
            f"TOLKA_INSTRUCTIONS must be native, generic or, on a CPU that has it, avx2. This is {platform.machine()}."
        )

    def machine(self) -> binding.TargetMachine:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        return binding.Target.from_triple(self.triple).create_target_machine(self.cpu, self.features, opt=3, jit=True)
