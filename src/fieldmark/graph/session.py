"""Running a traced function on ONNX Runtime. Each call uses one thread, and many threads may call at once."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.types import Array
from fieldmark.graph.forms import Outputs

IMAGE = {"image": (np.uint8, ("height", "width", 3))}
"""The input of a graph that takes a picture."""
PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
UNSAVABLE = ["GatherSliceToSplitFusion"]
"""An optimisation that gives values in a branch the names of others, so that the saved graph would not open."""
KEPT_OPEN = 4
"""Sessions: for two models, each with its describer's."""
_open: dict[str, Session] = {}
_opening = threading.RLock()


def _prepare_cuda() -> None:
    import onnxruntime

    if PROVIDERS["cuda"] not in onnxruntime.get_available_providers():
        raise InputError(
            "The device cuda needs an NVIDIA GPU and ONNX Runtime's GPU build, which is not installed; replace the "
            "package onnxruntime by 'onnxruntime-gpu[cuda,cudnn]', or leave out --device."
        )
    onnxruntime.preload_dlls()


class Session:
    """`graph` is an ONNX file's bytes, or the path of what a session wrote to `optimised`, which opens sooner."""

    def __init__(self, graph: bytes | Path, device: str = "cpu", optimised: Path | None = None) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # for a program that loaded it before Fieldmark could turn that off
        options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
        options.intra_op_num_threads = 1  # the photos are spread over the cores
        options.enable_mem_pattern = False  # it would plan anew for each shape of picture
        options.graph_optimization_level = (
            levels.ORT_DISABLE_ALL if isinstance(graph, Path) else levels.ORT_ENABLE_EXTENDED
        )
        options.optimized_model_filepath, options.log_severity_level = str(optimised or ""), 3
        if device == "cuda":
            _prepare_cuda()
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=[PROVIDERS[device]], disabled_optimizers=UNSAVABLE
        )
        if PROVIDERS[device] not in self._session.get_providers():  # it falls back to the CPU
            raise InputError(
                "No usable CUDA device was found; check nvidia-smi and the CUDA libraries, or leave out --device."
            )
        self._session.disable_fallback()
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.names = [each.name for each in self._session.get_outputs()]

    def __call__(self, *inputs: Array, only: Sequence[str] = ()) -> Outputs:
        names = [*only] or self.names
        return dict(zip(names, self._session.run(names, dict(zip(self._inputs, inputs, strict=True))), strict=True))


def shared(key: str, open_session: Callable[[], Session]) -> Session:
    """The session of that key, which is opened only once while it is in use."""
    with _opening:
        _open[key] = _open.pop(key) if key in _open else open_session()
        if len(_open) > KEPT_OPEN:
            del _open[next(iter(_open))]
        return _open[key]


def run_each(function: Callable[[Array], Outputs], items: Array) -> Outputs:
    """A function's outputs for each item, stacked."""
    from fieldmark.graph.file import to_onnx

    session = Session(to_onnx(function, {"item": (items.dtype, items.shape[1:])}))
    found = [session(item) for item in items]
    return {name: np.stack([each[name] for each in found]) for name in session.names}
