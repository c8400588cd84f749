"""The backbone's blocks on an NVIDIA GPU, where the photos of many threads share one call."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.types import Array

PROVIDER = "CUDAExecutionProvider"
MASKED = -1e4
"""The log size of a padding token, which so draws no attention."""


def require_cuda() -> None:
    import onnxruntime

    if PROVIDER not in onnxruntime.get_available_providers():
        raise InputError(
            "The device cuda needs an NVIDIA GPU and ONNX Runtime's GPU build, which is not installed; replace the "
            "package onnxruntime by 'onnxruntime-gpu[cuda,cudnn]', or leave out --device."
        )
    onnxruntime.preload_dlls()


def cuda_session(path: Path, options: Any) -> Any:
    """ONNX Runtime would fall back to the CPU, both now and on a later error."""
    import onnxruntime

    refusal = InputError(
        "No usable CUDA device was found; check nvidia-smi and the CUDA libraries, or leave out --device."
    )
    try:
        session = onnxruntime.InferenceSession(path, options, providers=[PROVIDER], enable_fallback=False)
    except Exception as error:  # its errors share no base class
        raise refusal from error
    if PROVIDER not in session.get_providers():
        raise refusal
    return session


@dataclass
class _Call:
    feeds: dict[str, Array]
    outputs: list[Array] | None = None


class Batched:
    """A batched block that is called like a session for one photo.

    Whichever thread gets the device runs every call that is waiting for this block, padded to one length.
    """

    def __init__(self, session: Any, device: threading.Lock) -> None:
        self.session, self.device = session, device
        self.waiting: list[_Call] = []

    def run(self, names: None, feeds: dict[str, Array]) -> list[Array]:
        self.waiting.append(own := _Call(feeds))
        with self.device:
            if own.outputs is None:
                calls = self.waiting[:]
                self._run_together(calls)
                del self.waiting[: len(calls)]
        assert own.outputs
        return own.outputs

    def _run_together(self, calls: list[_Call]) -> None:
        lengths = [len(call.feeds["log_sizes"]) for call in calls]
        tokens = np.zeros((len(calls), max(lengths), calls[0].feeds["tokens"].shape[1]), np.float32)
        log_sizes = np.full((len(calls), 1, 1, max(lengths)), MASKED, np.float32)
        for i, (call, n) in enumerate(zip(calls, lengths, strict=True)):
            tokens[i, :n], log_sizes[i, ..., :n] = call.feeds["tokens"], call.feeds["log_sizes"]
        tokens, attention = self.session.run(None, {"tokens": tokens, "log_sizes": log_sizes})
        for i, (call, n) in enumerate(zip(calls, lengths, strict=True)):
            call.outputs = [tokens[i, :n], attention[i, :, :n]]
