"""Texts to embeddings with ONNX Runtime, in micro-batches by length."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from valuescope.errors import ValuescopeError

DEVICES = ("auto", "cpu", "cuda")
CUDA = "CUDAExecutionProvider"
EXACT_BATCH_TOKENS = 512
PADDED_BATCH_TOKENS = 32_768
CHARACTERS_PER_TOKEN = 16  # text past this many is cut before tokenising; comments average about four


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
        session = onnxruntime.InferenceSession(fp16, providers=[CUDA], enable_fallback=False)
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


def prepare(tokenizer: Tokenizer, max_tokens: int) -> Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    tokenizer.encode_special_tokens = True  # a "</s>" in a comment is text
    return tokenizer


class Encoder:
    def __init__(self, session: onnxruntime.InferenceSession, tokenizer: Path, max_tokens: int) -> None:
        self.session = session
        self.max_tokens = max_tokens
        self.padded = len(session.get_inputs()) > 1
        self.tokenizer = prepare(Tokenizer.from_file(str(tokenizer)), max_tokens)
        self._pool = ThreadPoolExecutor(1 if self.padded else cores(), "encoder")

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """One row for each of one or more cleaned texts. A text that repeats is encoded once."""
        place: dict[str, int] = {}
        rows = [place.setdefault(text, len(place)) for text in texts]
        order, pooled = zip(*((batch, outputs[0]) for batch, outputs in self.run(list(place))), strict=True)
        return np.concatenate(pooled)[np.argsort(np.concatenate(order))[rows]]

    def run(self, texts: Sequence[str]) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """For each micro-batch, the positions of its texts and the graph's outputs."""
        cut = self.max_tokens * CHARACTERS_PER_TOKEN
        tokens = [encoding.ids for encoding in self.tokenizer.encode_batch_fast([text[:cut] for text in texts])]
        lengths = np.array([len(ids) for ids in tokens], np.int32)

        def infer(batch: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
            ids = np.zeros((len(batch), lengths[batch[0]]), np.int32)
            for row, i in zip(ids, batch, strict=True):
                row[: lengths[i]] = tokens[i]
            feed = {"ids": ids, "lengths": lengths[batch]} if self.padded else {"ids": ids}
            return batch, self.session.run(None, feed)

        budget = PADDED_BATCH_TOKENS if self.padded else EXACT_BATCH_TOKENS
        return self._pool.map(infer, micro_batches(lengths, budget, self.padded))


def micro_batches(lengths: np.ndarray, budget: int, padded: bool) -> Iterator[np.ndarray]:
    """Positions, longest text first, `budget` tokens at a time. Unless `padded`, a batch's texts are equally long."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        batch = order[: max(1, budget // longest)]
        if not padded:
            batch = batch[lengths[batch] == longest]
        yield batch
        order = order[len(batch) :]
