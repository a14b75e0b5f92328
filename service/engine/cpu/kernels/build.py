"""All operators, as one object file for one kind of CPU. It needs neither Numba nor Python to run."""

import json

import numba
import numpy as np
from llvmlite import binding
from numba.core.registry import cpu_target

from tolka.service.engine.cpu.kernels import activation, attention, choice, products, stream  # noqa: F401
from tolka.service.engine.cpu.kernels.interface import OPERATORS, emit_entry
from tolka.service.engine.cpu.shelf import Arrays
from tolka.service.engine.cpu.target import Target


def build(target: Target) -> Arrays:
    """`code`, and `operators` as JSON: each one's name, with the types of its inputs and outputs."""
    numba.config.BOUNDSCHECK = target.checks_bounds
    operators = [each for each in OPERATORS if target.plain_avx2 or not each.needs_avx2]
    context = cpu_target.target_context
    entries, compiled = context.create_module("operators"), []
    for each in operators:
        each.kernel.compile(each.argument_types)
        compiled.append(each.kernel.overloads[each.argument_types])
        emit_entry(entries, each, context, compiled[-1])
    module = binding.parse_assembly(str(entries))
    for result in compiled:
        module.link_in(binding.parse_assembly(result.library.get_llvm_str()))
    described = {
        each.name: [[tensor.dtype for tensor in side] for side in (each.inputs, each.outputs)] for each in operators
    }
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in described:
            value.linkage = "internal"
    machine = target.machine()
    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False  # vectors are explicit
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    parts = {"code": machine.emit_object(module), "operators": json.dumps(described).encode()}
    return {name: np.frombuffer(data, np.uint8) for name, data in parts.items()}
