"""Where a CUDA bundle's sessions run and its tensors lie: on one GPU or, to need none, on the CPU."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.runtime import Session, onnxruntime, session_options
from tolka.service.manifest import Device

DeviceArray = Any  # an OrtValue
_CUDA = "CUDAExecutionProvider"


@dataclass(frozen=True)
class Provider:
    device: Device
    number: int = 0
    capture: bool = True  # whether a GPU replays steps from CUDA graphs

    def session(
        self, graph: Path | bytes, bundle: Bundle | None, *, device_only: bool, captured: bool = False
    ) -> Session:
        """`device_only` refuses a graph that leaves any node, even arithmetic on shapes, to the CPU."""
        options, halved = session_options(), bundle is not None and bundle.manifest.precision == "float16"
        if bundle and isinstance(graph, bytes):
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(bundle.folder))
        if self.device == "cpu":
            return onnxruntime().InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(device_only)))
        settings = {
            "device_id": self.number,
            "enable_cuda_graph": int(captured and self.capture),
            "use_tf32": int(halved),  # it has the digits of float16 and the range of float32
        }
        # Left to itself, onnxruntime answers any failure of CUDA by moving to the CPU.
        session = onnxruntime().InferenceSession(graph, options, providers=[(_CUDA, settings)], enable_fallback=0)
        if session.get_providers()[0] != _CUDA:
            raise RuntimeError("onnxruntime could not load its CUDA provider")
        return session

    def place(self, values: NDArray[Any]) -> DeviceArray:
        """The result keeps its address for as long as it lives."""
        return onnxruntime().OrtValue.ortvalue_from_numpy(values, self.device, self.number)
