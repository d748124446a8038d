"""Reading a BERT checkpoint with a linear head, as transformers saves it."""

import json
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from valuescope.errors import ValuescopeError
from valuescope.models.graph import Network

_PARTS = {
    "mix": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "norm2": "output.LayerNorm",
}


def load(folder: Path, max_tokens: int) -> tuple[Network, dict[str, np.ndarray]]:
    """The encoder, and the head's `weight` and `bias`."""
    for name in ("config.json", "model.safetensors", "head.safetensors", "tokenizer.json"):
        if not (folder / name).is_file():
            raise ValuescopeError(f"{folder} is not a checkpoint: it has no {name}")
    try:
        config = json.loads((folder / "config.json").read_bytes())
        kind = config["model_type"], config["hidden_act"], config.get("position_embedding_type", "absolute")
        if kind != ("bert", "gelu", "absolute"):
            raise ValuescopeError(f"{folder}: only BERT with GELU and absolute positions exports, not {'/'.join(kind)}")
        weights = _rename(_floats(folder / "model.safetensors"), config["num_hidden_layers"], max_tokens)
        network = Network(weights, config["num_attention_heads"], config["layer_norm_eps"])
        head = _floats(folder / "head.safetensors")
        return network, {part: head[part] for part in ("weight", "bias")}
    except KeyError as error:
        raise ValuescopeError(f"the checkpoint in {folder} lacks {error}") from error
    except (ValueError, safetensors.SafetensorError) as error:
        raise ValuescopeError(f"the checkpoint in {folder} is damaged: {error}") from error


def _floats(path: Path) -> dict[str, np.ndarray]:
    return {name: array.astype(np.float32) for name, array in safetensors.numpy.load_file(path).items()}


def _rename(saved: dict[str, np.ndarray], layers: int, max_tokens: int) -> dict[str, np.ndarray]:
    positions = saved["embeddings.position_embeddings.weight"][:max_tokens]
    weights = {
        "words": saved["embeddings.word_embeddings.weight"],
        "positions": positions + saved["embeddings.token_type_embeddings.weight"][0],
        "norm0": saved["embeddings.LayerNorm.weight"],
        "norm0.bias": saved["embeddings.LayerNorm.bias"],
    }
    for i in range(layers):
        for ours, theirs in (("", "weight"), (".bias", "bias")):
            qkv = [saved[f"encoder.layer.{i}.attention.self.{part}.{theirs}"] for part in ("query", "key", "value")]
            weights[f"{i}.qkv{ours}"] = np.concatenate(qkv).T
            for part, name in _PARTS.items():
                weights[f"{i}.{part}{ours}"] = saved[f"encoder.layer.{i}.{name}.{theirs}"].T
    return weights
