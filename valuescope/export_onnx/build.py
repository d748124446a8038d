"""Whole bundles, which appear in their folder only once every step has passed."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.export_onnx import card
from valuescope.models.bundle import ENCODER, MANIFEST, TOKENIZER, Bundle
from valuescope.models.scorer import Scorer
from valuescope.offline import preference
from valuescope.offline.training import frozen
from valuescope.offline.training.labels import Labels

log = logging.getLogger(__name__)
Progress = Callable[[int], object]


def export(
    checkpoint: Path,
    reference: Path,
    votes: pl.DataFrame,
    out: Path,
    widths: Sequence[int] | None = None,
    validation: Path | None = None,
    credit: str = "",
    device: str = "auto",
    progress: Progress = int,
) -> Bundle:
    """A bundle from a checkpoint. A new encoder needs a new preference head, which is fitted on `votes`."""
    from valuescope.export_onnx.normness import export_normness  # needs the `export` extra

    with _draft(out) as folder:
        bundle = export_normness(checkpoint, reference, folder, widths, validation, log.info)
        if credit:
            bundle.manifest.measurements["credit"] = {"text": credit}
        _finish(preference.fit(Scorer(bundle, device), votes, progress))
    return Bundle.load(out)


def retrain_preference(scorer: Scorer, votes: pl.DataFrame, out: Path, progress: Progress = int) -> Bundle:
    """A copy of the scorer's bundle with a preference head fitted on `votes`."""
    with _copy(scorer.bundle, out) as folder:
        _finish(replace(preference.fit(scorer, votes, progress), folder=folder))
    return Bundle.load(out)


def fit_dimensions(
    scorer: Scorer, labels: Labels, refine: bool, out: Path
) -> tuple[Bundle, dict[str, dict[str, float]]]:
    """A copy of the scorer's bundle with heads fitted to `labels`, and how well they fit the held-out ones."""
    with _copy(scorer.bundle, out) as folder:
        bundle, agreement = frozen.fit(scorer, labels, refine)
        _finish(replace(bundle, folder=folder))
    return Bundle.load(out), agreement


@contextmanager
def _copy(bundle: Bundle, out: Path) -> Iterator[Path]:
    with _draft(out) as folder:
        for name in (ENCODER, TOKENIZER, frozen.REFERENCE):
            if (bundle.folder / name).exists():
                shutil.copyfile(bundle.folder / name, folder / name)
        yield folder


def _finish(bundle: Bundle) -> None:
    bundle.save()
    card.write(bundle)


@contextmanager
def _draft(out: Path) -> Iterator[Path]:
    if out.exists() and any(out.iterdir()) and not (out / MANIFEST).exists():
        raise ValuescopeError(f"{out} holds other files; choose a new folder or an earlier bundle")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as draft:
        yield Path(draft)
        out.mkdir(exist_ok=True)
        for path in Path(draft).iterdir():
            path.replace(out / path.name)
