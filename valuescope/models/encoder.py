"""Texts to embeddings with ONNX Runtime, in micro-batches by length."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from valuescope.errors import ValuescopeError
from valuescope.models.tokens import Tokens, prepare

DEVICES = ("auto", "cpu", "cuda")
CUDA = "CUDAExecutionProvider"
# Memory-efficient attention, or else the plain one. The default, cuDNN, spends 70 ms planning for each new shape.
ATTENTION_KERNELS = {"sdpa_kernel": 2 | 16}
EXACT_BATCH_TOKENS = 512
PADDED_BATCH_TOKENS = 16_384
GPU_CALLS = 2  # at once, so that one computes while the other copies


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """One thread per call: a batch per core is faster than one batch spread over the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # The graph is fused already; higher levels would put the slow SkipLayerNormalization back.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def cuda_session(model: Path) -> onnxruntime.InferenceSession:
    if CUDA not in onnxruntime.get_available_providers():
        raise ValuescopeError("CUDA is not available: onnxruntime-gpu is not installed (see `make gpu`)")
    try:
        from valuescope.models import graph

        onnxruntime.preload_dlls()
        fp16 = graph.build(graph.read(model), "fp16")
        session = onnxruntime.InferenceSession(fp16, providers=[(CUDA, ATTENTION_KERNELS)], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ValuescopeError(f"CUDA is not available: {error}") from error
    if CUDA not in session.get_providers():  # where its libraries fail to load, it only warns and takes the CPU
        raise ValuescopeError("CUDA is not available: ONNX Runtime could not load its CUDA libraries")
    return session


def open_session(model: Path, device: str) -> tuple[onnxruntime.InferenceSession, str]:
    """A session on `device`, and the words for what was chosen."""
    if device not in DEVICES:
        raise ValuescopeError(f"unknown device {device!r}: choose from {', '.join(DEVICES)}")
    note = ""
    if device == "cuda" or (device == "auto" and CUDA in onnxruntime.get_available_providers()):
        try:
            return cuda_session(model), "cuda (fp16)"
        except ValuescopeError as error:
            if device == "cuda":
                raise
            note = f"; {error}"
    try:
        return cpu_session(model), f"cpu (int8, {cores()} threads{note})"
    except Exception as error:
        raise ValuescopeError(f"{model} cannot be loaded: {error}") from error


class Encoder:
    def __init__(self, session: onnxruntime.InferenceSession, tokenizer: Path, max_tokens: int) -> None:
        self.session = session
        self.padded = len(session.get_inputs()) > 1
        self.tokenizer = prepare(Tokenizer.from_file(str(tokenizer)), max_tokens)
        self._pool = ThreadPoolExecutor(GPU_CALLS if self.padded else cores(), "encoder")

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """One row for each of one or more cleaned texts. A text that repeats is encoded once."""
        place: dict[str, int] = {}
        rows = [place.setdefault(text, len(place)) for text in texts]
        order, pooled = zip(*((batch, outputs[0]) for batch, outputs in self.run(list(place))), strict=True)
        return np.concatenate(pooled)[np.argsort(np.concatenate(order))[rows]]

    def run(self, texts: Sequence[str]) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """For each micro-batch, the positions of its texts and the graph's outputs."""
        tokens = Tokens(self.tokenizer, texts)

        def infer(batch: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
            feed = {"ids": tokens.rectangle(batch)[0]}
            return batch, self.session.run(None, feed | {"lengths": tokens.lengths[batch]} if self.padded else feed)

        budget = PADDED_BATCH_TOKENS if self.padded else EXACT_BATCH_TOKENS
        return self._pool.map(infer, tokens.micro_batches(budget, self.padded))
