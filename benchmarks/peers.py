"""The alternatives. Each is timed from a loaded model and a list of texts to its output, in comments a second."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from valuescope.models.encoder import cores
from valuescope.models.tokens import Tokens, prepare

MAX_TOKENS = 128


def rate(work: Callable[[list[str]], object], texts: list[str]) -> float:
    work(texts[:64])
    started = time.perf_counter()
    work(texts)
    return len(texts) / (time.perf_counter() - started)


def sentence_transformers(texts: list[str], device: str, name: str) -> float:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, device=device)
    model.max_seq_length = MAX_TOKENS
    if device == "cuda":
        model.half()
    return rate(lambda texts: model.encode(texts, batch_size=512 if device == "cuda" else 32), texts)


def plain_int8(texts: list[str]) -> float:
    """The same encoder's published int8 graph, in batches sorted by length, one to a core."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    options, name = onnxruntime.SessionOptions(), "Xenova/all-MiniLM-L6-v2"
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(name, "onnx/model_quantized.onnx"), options)
    tokenizer = prepare(Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")), MAX_TOKENS)

    def encode(texts: list[str]) -> list:
        tokens = Tokens(tokenizer, texts)

        def infer(rows: np.ndarray) -> np.ndarray:
            ids, mask = (each.astype(np.int64) for each in tokens.rectangle(rows))
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            return session.run(None, feed)[0].mean(1)

        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(infer, tokens.micro_batches(512, padded=True)))

    return rate(encode, texts)


def detoxify(texts: list[str], device: str) -> float:
    """Its model, with the sorted batches of `evaluate`, which are faster than Detoxify's own."""
    from valuescope.offline.evaluation.toxicity import Toxicity

    model = Toxicity("unitary/toxic-bert", device)
    model(texts[:8], "politeness")
    started = time.perf_counter()
    model(texts[8:], "politeness")
    return len(texts[8:]) / (time.perf_counter() - started)
