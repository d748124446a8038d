"""The normness half of a bundle: int8 encoder, head and reference quantiles, checked against the checkpoint."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from scipy.stats import spearmanr

from valuescope.errors import ValuescopeError
from valuescope.events import Dimension
from valuescope.export_onnx import checkpoint, compress
from valuescope.models import graph, preference
from valuescope.models.bundle import ENCODER, FORMAT, TOKENIZER, Bundle, Manifest
from valuescope.models.encoder import Encoder, cpu_session
from valuescope.models.text import clean

MAX_TOKENS = 128
TOLERANCE = 0.1  # mean absolute difference from the checkpoint, in label standard deviations
SPEARMAN_TOLERANCE = 0.005
LEAST_REFERENCE, MOST_REFERENCE = 200, 20_000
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
    dimensions = _dimensions(source, len(head["bias"]))
    names = [dimension.name for dimension in dimensions[:-1]]
    labels = _labelled(validation, names) if validation else None
    texts = _reference(reference)
    # Disjoint samples: one narrows and calibrates, one refits the head, and one checks the result.
    calibration, refit, check, _ = map(list, np.split(texts, (len(texts) * np.array([0.15, 0.55, 0.6])).astype(int)))
    tokenizer = Path(shutil.copyfile(source / TOKENIZER, folder / TOKENIZER))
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
    raw = np.column_stack([_apply(new_head, encoder.embed(list(texts))), [len(text) for text in texts]])
    quantiles = np.quantile(raw, np.linspace(0, 1, 1001), axis=0, method="nearest").T

    def both(sample: list[str]) -> tuple[np.ndarray, np.ndarray]:
        return _apply(head, original.embed(sample)), _apply(new_head, encoder.embed(sample))

    difference = float(np.abs(np.subtract(*both(check))).mean())
    if difference > TOLERANCE:
        raise ValuescopeError(f"the export is {difference:.3f} from its checkpoint on average; {TOLERANCE} is allowed")
    measured: dict = {
        "widths": [len(network.weights[f"{i}.down"]) for i in range(network.layers)],
        "reference_comments": len(texts),
        "mean_difference": round(difference, 4),
    }
    if labels is not None:
        measured |= _validate(labels, names, *both([clean(text) for text in labels["text"]]))
    blank = {"weight": np.zeros(2 * head["weight"].shape[1] + preference.SCALARS)}
    manifest = Manifest(FORMAT, MAX_TOKENS, dimensions, {"normness": measured})
    Bundle(folder, manifest, new_head | {"quantiles": quantiles}, blank).save()
    return Bundle.load(folder)


def _apply(head: dict[str, np.ndarray], embedded: np.ndarray) -> np.ndarray:
    return embedded @ head["weight"].T + head["bias"]


def _refit(head: dict[str, np.ndarray], embedded: np.ndarray, wanted: np.ndarray) -> dict[str, np.ndarray]:
    """Move the head, by ridge regression, to undo what it can of the encoder's rounding and narrowing."""
    error = wanted - _apply(head, embedded)
    mean = embedded.mean(0, dtype=np.float64)
    centred = embedded - mean
    change = np.linalg.solve(centred.T @ centred + REFIT_PENALTY * np.eye(len(mean)), centred.T @ error)
    return {"weight": head["weight"] + change.T, "bias": head["bias"] + error.mean(0) - mean @ change}


def _validate(labels: pl.DataFrame, names: list[str], before: np.ndarray, after: np.ndarray) -> dict:
    spearman = {
        kind: {name: round(float(spearmanr(scores[:, i], labels[name])[0]), 4) for i, name in enumerate(names)}
        for kind, scores in (("checkpoint", before), ("bundle", after))
    }
    loss = np.mean([spearman["checkpoint"][name] - spearman["bundle"][name] for name in names])
    if loss > SPEARMAN_TOLERANCE:
        raise ValuescopeError(f"the export loses {loss:.4f} of validation Spearman; {SPEARMAN_TOLERANCE} is allowed")
    return {"validation_comments": len(labels), "spearman": spearman}


def _dimensions(source: Path, outputs: int) -> list[Dimension]:
    path = source / "dimensions.json"
    path = path if path.exists() else Path(__file__).with_name(path.name)
    try:
        dimensions = msgspec.json.decode(path.read_bytes(), type=list[Dimension])
    except msgspec.DecodeError as error:
        raise ValuescopeError(f"{path}: {error}") from error
    if len(dimensions) != outputs + 1:
        raise ValuescopeError(f"{source} needs a dimensions.json that lists its {outputs} outputs, then verbosity")
    return dimensions


def _reference(path: Path) -> np.ndarray:
    texts = _table(path, ["text"])["text"]
    if len(texts) < LEAST_REFERENCE:
        raise ValuescopeError(f"{path} has {len(texts)} texts; a reference sample needs {LEAST_REFERENCE}")
    chosen = np.random.default_rng(0).permutation(len(texts))[:MOST_REFERENCE]
    return np.array([clean(text) for text in texts[chosen]], object)


def _labelled(path: Path, names: list[str]) -> pl.DataFrame:
    table = _table(path, ["text", *names])
    return table.filter(split="validation") if "split" in table else table


def _table(path: Path, columns: list[str]) -> pl.DataFrame:
    try:
        table = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_ndjson(path)
        return table.drop_nulls(columns)
    except (OSError, pl.exceptions.PolarsError) as error:
        wanted = ", ".join(columns)
        raise ValuescopeError(f"{path} must be Parquet or JSON lines with {wanted}: {error}") from error
