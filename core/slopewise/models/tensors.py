"""Tensor helpers that suit the work to the device: chunk sizes, CUDA graphs and CPU threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# How many values one product may hold: a CPU wants them in its cache, a GPU wants few launches.
CPU_CHUNK_VALUES = 2**20
GPU_CHUNK_VALUES = 2**28
# Of a GPU's free bytes, this many are allowed for each value: four for it, the rest for what is made from it.
_BYTES_PER_VALUE = 64


def chunk_length(values_each: int, device: torch.device) -> int:
    """Return how many samples to work on at once, when each takes `values_each` values."""
    return max(1, chunk_values(device) // values_each)


def chunk_values(device: torch.device) -> int:
    """Return how many values one product may hold on this device.

    It is a power of two, so that a slight change in the free memory changes no sum's rounding.
    """
    if device.type == "cuda":
        unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + unused
    elif device.type == "mps":
        free = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    else:
        return CPU_CHUNK_VALUES
    return min(GPU_CHUNK_VALUES, 2 ** (max(free // _BYTES_PER_VALUE, 1).bit_length() - 1))


def with_cuda_graph(step: Callable[..., None], device: torch.device) -> Callable[..., None]:
    """Wrap `step` to replay as a CUDA graph on a CUDA device, and return it unchanged on any other.

    The step must change its state only in place, and take tensors of fixed shapes.
    """
    return _CudaGraphStep(step) if device.type == "cuda" else step


class _CudaGraphStep:
    """A step that is captured once and then replayed.

    A step is dozens of tiny kernels, whose launches cost more than their work. A CUDA graph launches them as one.
    """

    WARM_UP_STEPS = 3
    _capturing = threading.Lock()  # torch allows a process one capture at a time

    def __init__(self, step: Callable[..., None]) -> None:
        self.step = step
        self.calls = 0
        self.stream = torch.cuda.Stream()
        self.graph = torch.cuda.CUDAGraph()
        self.arguments: list[Tensor] = []

    def __call__(self, *arguments: Tensor) -> None:
        self.calls += 1
        if self.calls <= self.WARM_UP_STEPS:
            # Real steps, on a side stream as torch asks, in which cuBLAS sets itself up.
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                self.step(*arguments)
            torch.cuda.current_stream().wait_stream(self.stream)
            return
        if not self.arguments:
            self.arguments = [argument.clone() for argument in arguments]
            # Capturing records the kernels and runs none. By default, another thread's allocation would spoil it.
            with (
                self._capturing,
                torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"),
            ):
                self.step(*self.arguments)
        for fixed, argument in zip(self.arguments, arguments, strict=True):
            fixed.copy_(argument)
        self.graph.replay()


def to_device(values: NDArray[Any], device: torch.device) -> Tensor:
    """Return `values` as a float32 tensor on `device`. On the CPU it shares their memory where torch can."""
    shareable = values.flags.writeable and min(values.strides) >= 0
    return torch.as_tensor(np.array(values, np.float32, copy=None if shareable else True), device=device)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep torch's CPU work on the calling thread.

    These operations take microseconds. Split over threads, each waits for the slowest, and training is ten
    times slower as soon as another program wants a core. The result also stays free of the core count.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@single_threaded()
@torch.inference_mode()
def predict_in_chunks(
    score: Callable[[Tensor], Tensor], x: NDArray[np.floating], values_per_row: int, device: torch.device
) -> NDArray[np.float32]:
    """Score the rows of `x`, sending them to the device one chunk `(d, n)` at a time."""
    scores, rows = np.empty(len(x), np.float32), chunk_length(values_per_row, device)
    for start in range(0, len(x), rows):
        scores[start : start + rows] = score(to_device(x[start : start + rows], device).T).cpu().numpy()
    return scores


@contextmanager
def flush_denormals() -> Iterator[None]:
    """Treat denormal numbers as zero. A dead neuron's running means decay into them, and many CPUs slow down."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def deduplicate_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distinct rows, and the index among them of each of `rows`.

    A population that breeds by copying holds most of its neurons many times over, and a CPU saves most of its work
    by computing each once. A GPU would lose more by waiting for their count, so it keeps them all.
    """
    row_numbers = torch.arange(len(rows), device=rows.device)
    if not rows.is_cpu:
        return rows, row_numbers
    keys = rows.numpy().view(np.int32) @ _hash_factors(rows.shape[1])
    distinct, inverse = torch.from_numpy(keys).unique(sorted=False, return_inverse=True)
    return rows.index_select(0, distinct.scatter_(0, inverse, row_numbers)), inverse


@cache
def _hash_factors(count: int) -> NDArray[np.int64]:
    """Return odd 64-bit multipliers, under which two different rows practically never have the same sum."""
    return np.random.default_rng(0).integers(2**63, size=count) | 1
