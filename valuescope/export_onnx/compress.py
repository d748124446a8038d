"""Making the encoder cheaper from sample texts alone: narrower feed-forward layers, and int8 activation ranges."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from valuescope.errors import ValuescopeError
from valuescope.models import graph
from valuescope.models.encoder import Encoder, cpu_session

DROPPED_PER_STEP = 16
TEXTS_PER_PASS = 200  # bounds the activations that wait in memory


def float_encoder(network: graph.Network, tokenizer: Path, taps: Sequence[str] = ()) -> Encoder:
    session = cpu_session(graph.build(network, "fp32", taps=taps))
    return Encoder(session, tokenizer, len(network.weights["positions"]))


def narrow(network: graph.Network, widths: Sequence[int], tokenizer: Path, texts: Sequence[str]) -> graph.Network:
    """Keep `widths[i]` feed-forward units of layer `i`, refitted by least squares to do the work of all."""
    names = [f"{i}.down" for i in range(network.layers)]
    full = [len(network.weights[name]) for name in names]
    if len(widths) != len(full) or not all(0 < width <= most for width, most in zip(widths, full, strict=True)):
        raise ValuescopeError(f"--widths needs {len(full)} numbers from 1 to {max(full)}, one for each layer")
    moments = {name: np.zeros((size + 1, size + 1)) for name, size in zip(names, full, strict=True)}
    for name, units in _activations(network, names, tokenizer, texts):
        units = np.column_stack([units, np.ones(len(units), np.float32)])
        moments[name] += units.T @ units
    weights = dict(network.weights)
    for i, (name, width) in enumerate(zip(names, widths, strict=True)):
        second = moments[name] / moments[name][-1, -1]
        mean = second[-1, :-1]
        kept, matrix = _drop_units(second[:-1, :-1] - np.outer(mean, mean), weights[name], width)
        weights[f"{name}.bias"] = weights[f"{name}.bias"] + mean @ weights[name] - mean[kept] @ matrix
        weights[name] = matrix
        weights[f"{i}.up"] = weights[f"{i}.up"][:, kept]
        weights[f"{i}.up.bias"] = weights[f"{i}.up.bias"][kept]
    return replace(network, weights=weights)


def activation_ranges(network: graph.Network, tokenizer: Path, texts: Sequence[str]) -> dict[str, tuple[float, float]]:
    """The lowest and highest value that reaches each matrix."""
    names = [f"{i}.{part}" for i in range(network.layers) for part in ("qkv", "mix", "up", "down")]
    ranges = dict.fromkeys(names, (0.0, 0.0))
    for name, values in _activations(network, names, tokenizer, texts):
        ranges[name] = min(ranges[name][0], float(values.min())), max(ranges[name][1], float(values.max()))
    return ranges


def _activations(
    network: graph.Network, names: list[str], tokenizer: Path, texts: Sequence[str]
) -> Iterator[tuple[str, np.ndarray]]:
    encoder = float_encoder(network, tokenizer, names)
    for start in range(0, len(texts), TEXTS_PER_PASS):
        batches = [outputs[1:] for _, outputs in encoder.run(texts[start : start + TEXTS_PER_PASS])]
        for name, parts in zip(names, zip(*batches, strict=True), strict=True):
            yield name, np.concatenate([part.reshape(-1, part.shape[-1]) for part in parts])


def _drop_units(covariance: np.ndarray, matrix: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Optimal Brain Surgeon on whole units: drop those that the rest imitate best, and hand their work over."""
    inverse = np.linalg.inv(covariance + 1e-4 * covariance.diagonal().mean() * np.eye(len(covariance)))
    kept = np.arange(len(matrix))
    while len(kept) > width:
        order = np.argsort(np.square(matrix).sum(1) / inverse.diagonal())
        count = min(DROPPED_PER_STEP, len(kept) - width)
        gone, stay = order[:count], np.sort(order[count:])
        handover = inverse[np.ix_(stay, gone)] @ np.linalg.inv(inverse[np.ix_(gone, gone)])
        matrix = matrix[stay] - handover @ matrix[gone]
        inverse = inverse[np.ix_(stay, stay)] - handover @ inverse[np.ix_(gone, stay)]
        kept = kept[stay]
    return kept, matrix
