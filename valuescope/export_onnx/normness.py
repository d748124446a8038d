"""The normness half of a bundle: int8 encoder, head and reference quantiles, checked against the checkpoint."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from tokenizers import Regex, Tokenizer, normalizers

from valuescope.errors import ValuescopeError
from valuescope.export_onnx import checkpoint, compress
from valuescope.models import graph, preference
from valuescope.models.bundle import ENCODER, FORMAT, TOKENIZER, Bundle, Manifest
from valuescope.models.encoder import Encoder, cpu_session
from valuescope.offline.evaluation import accuracy
from valuescope.offline.training import frozen, labels, variants
from valuescope.offline.training.labels import MAX_TOKENS

TOLERANCE = {"int8": 0.1, "fp16": 0.08}  # mean absolute difference from the checkpoint, in label standard deviations
SPEARMAN_TOLERANCE = 0.005
LEAST_REFERENCE, MOST_REFERENCE = 200, 20_000
REFERENCE_KEPT = 2000
FP16_CHECKED = 200  # texts; the graph is slow on a CPU
REFIT_PENALTY = 10.0


def export_normness(
    source: Path,
    reference: Path,
    folder: Path,
    widths: Sequence[int] | None,
    validation: Path | None,
    say: Callable[[str], object],
) -> Bundle:
    """Write a bundle whose preference head is still zero."""
    network, head = checkpoint.load(source, MAX_TOKENS)
    dimensions = labels.checkpoint_dimensions(source)
    if len(dimensions) != len(head["bias"]):
        raise ValuescopeError(f"{source} needs a {labels.DIMENSIONS} that lists its {len(head['bias'])} outputs")
    held_out = accuracy.held_out(labels.read([validation], dimensions), MOST_REFERENCE) if validation else None
    texts = _reference(reference)
    # Disjoint samples: one narrows and calibrates, one refits the head, and one checks the result.
    calibration, refit, check, _ = map(list, np.split(texts, (len(texts) * np.array([0.15, 0.55, 0.6])).astype(int)))
    tokenizer = folder / TOKENIZER
    _blinded(source / TOKENIZER).save(str(tokenizer), pretty=False)
    original = compress.float_encoder(network, tokenizer)

    if widths:
        say("Narrowing the feed-forward layers")
        network = compress.narrow(network, widths, tokenizer, calibration)
    say("Quantising to int8")
    ranges = compress.activation_ranges(network, tokenizer, calibration[:400])
    (folder / ENCODER).write_bytes(graph.build(network, "int8", ranges))
    encoder = Encoder(cpu_session(folder / ENCODER), tokenizer, MAX_TOKENS)

    say(f"Scoring {len(texts):,} reference comments")
    new_head = _refit(head, encoder.embed(refit), _apply(head, original.embed(refit)))
    embedded = encoder.embed(list(texts))
    np.save(folder / frozen.REFERENCE, embedded[:REFERENCE_KEPT].astype(np.float16))
    raw = np.column_stack([_apply(new_head, embedded), [len(text) for text in texts]])
    quantiles = np.quantile(raw, np.linspace(0, 1, 1001), axis=0, method="nearest").T

    half = Encoder(cpu_session(graph.build(graph.read(folder / ENCODER), "fp16")), tokenizer, MAX_TOKENS)
    wanted, differences = _apply(head, original.embed(check)), {}
    for precision, exported, count in (("int8", encoder, len(check)), ("fp16", half, FP16_CHECKED)):
        found = np.abs(_apply(new_head, exported.embed(check[:count])) - wanted[:count]).mean()
        if not found <= (allowed := TOLERANCE[precision]):
            raise ValuescopeError(f"{precision} is {found:.3f} from its checkpoint on average; {allowed} is allowed")
        differences[precision] = round(float(found), 4)
    measured: dict = {
        "widths": [len(network.weights[f"{i}.down"]) for i in range(network.layers)],
        "reference_comments": len(texts),
        "mean_difference": differences,
    }
    if held_out:
        scores = {
            "checkpoint": _apply(head, original.embed(held_out.texts)),
            "bundle": _apply(new_head, encoder.embed(held_out.texts)),
        }
        measured |= _validate(held_out, [dimension.name for dimension in dimensions], scores)
    blank = preference.blank(head["weight"].shape[1])
    manifest = Manifest(FORMAT, MAX_TOKENS, [*dimensions, labels.standard_dimensions()[-1]], {"normness": measured})
    Bundle(folder, manifest, new_head | {"quantiles": quantiles}, blank).save()
    return Bundle.load(folder)


def _blinded(path: Path) -> Tokenizer:
    """A tokenizer that reads the common identity terms as neutral words, so that which one it is cannot matter."""
    tokenizer, terms = Tokenizer.from_file(str(path)), defaultdict[str | None, list[str]](list)
    for group in variants.rules().identities:
        terms[group.stand_in] += group.terms
    steps = [normalizers.Replace(Regex(rf"(?i)\b(?:{'|'.join(terms[word])})\b"), word) for word in terms if word]
    tokenizer.normalizer = normalizers.Sequence([*steps, *[tokenizer.normalizer] * bool(tokenizer.normalizer)])
    return tokenizer


def _apply(head: dict[str, np.ndarray], embedded: np.ndarray) -> np.ndarray:
    return embedded @ head["weight"].T + head["bias"]


def _refit(head: dict[str, np.ndarray], embedded: np.ndarray, wanted: np.ndarray) -> dict[str, np.ndarray]:
    """Move the head, by ridge regression, to undo what it can of the encoder's rounding and narrowing."""
    error = wanted - _apply(head, embedded)
    mean = embedded.mean(0, dtype=np.float64)
    centred = embedded - mean
    change = np.linalg.solve(centred.T @ centred + REFIT_PENALTY * np.eye(len(mean)), centred.T @ error)
    return {"weight": head["weight"] + change.T, "bias": head["bias"] + error.mean(0) - mean @ change}


def _validate(held_out: labels.Labels, names: list[str], scores: dict[str, np.ndarray]) -> dict:
    columns = [names.index(name) for name in held_out.names]
    spearman = {
        kind: {
            name: row["spearman"] for name, row in held_out.agreement(found[:, columns]).items() if "spearman" in row
        }
        for kind, found in scores.items()
    }
    if not spearman["bundle"]:
        raise ValuescopeError("--validation has no held-out ratings")
    loss = np.mean([*spearman["checkpoint"].values()]) - np.mean([*spearman["bundle"].values()])
    if loss > SPEARMAN_TOLERANCE:
        raise ValuescopeError(f"the export loses {loss:.4f} of validation Spearman; {SPEARMAN_TOLERANCE} is allowed")
    return {"validation_comments": len(held_out.ratings), "spearman": spearman}


def _reference(path: Path) -> np.ndarray:
    table = labels.read_table(path)
    texts = table["text"].drop_nulls() if "text" in table else pl.Series()
    if len(texts) < LEAST_REFERENCE:
        raise ValuescopeError(f"{path} has {len(texts)} rows with `text`; a reference sample needs {LEAST_REFERENCE}")
    chosen = np.random.default_rng(0).permutation(len(texts))[:MOST_REFERENCE]
    return np.array(labels.cleaned(texts[chosen]).to_list(), object)
