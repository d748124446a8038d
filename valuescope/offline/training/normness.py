"""Training an encoder on ratings, on pairs and on teachers' scores."""

import hashlib
import json
import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import polars as pl
import torch

from valuescope.errors import ValuescopeError
from valuescope.files import replacing
from valuescope.offline.training import loop, surgery, teachers, variants
from valuescope.offline.training.labels import DIMENSIONS, Labels, keys
from valuescope.offline.training.rater import Rater, load_tokenizer

log = logging.getLogger(__name__)
FORMAT = 1
RECORD, TAUGHT, WORK = "training.json", "teacher-scored.parquet", ".unfinished"
FEATURE_WEIGHT = 0.15


@dataclass(frozen=True)
class Recipe:
    encoder: str
    plan: loop.Plan
    tokenizer: str | None = None
    layers: int | None = None
    width: int | None = None
    teachers: Sequence[Path] = ()
    remix: int = 0  # texts to make from the unlabelled ones


def train(labels: Labels, unlabelled: pl.DataFrame | None, recipe: Recipe, out: Path, device_name: str) -> dict:
    """Write a checkpoint to `out`, and return its record. Without teachers, `unlabelled` has their scores already."""
    if out.exists() and any(out.iterdir()) and not any((out / name).exists() for name in (WORK, RECORD)):
        raise ValuescopeError(f"{out} holds other files; choose a new folder or an earlier checkpoint")
    device, seed = loop.choose_device(device_name), recipe.plan.seed
    log.info("Training on %s", device.type)
    training, validation = labels.split()
    if not training.texts:
        raise ValuescopeError("every label is held out for validation, so there is nothing to train on")
    torch.manual_seed(seed)
    rater = Rater.load(recipe.encoder, labels.dimensions)
    if recipe.tokenizer:
        surgery.retokenise(rater, load_tokenizer(recipe.tokenizer))
    rater.to(device)
    if recipe.layers or recipe.width:
        surgery.shrink(rater, recipe.layers, recipe.width, training.texts[: 1024 if device.type == "cuda" else 128])
    (out / WORK).mkdir(parents=True, exist_ok=True)

    rows = pl.DataFrame(training.standardised(), labels.names, orient="row").with_columns(training.ratings["text"])
    if unlabelled is not None:
        taught = _taught(unlabelled, validation, recipe, out, device)
        rows = pl.concat([rows, taught], how="diagonal_relaxed")
        for part in rater.modules():
            if isinstance(part, torch.nn.Dropout):  # teachers' scores have no noise to guard against
                part.p = 0
    rows = pl.concat([rows, _without(variants.counterfactuals(rows, seed), validation)], how="diagonal")
    _fit(rater, rows, training.pairs, recipe.plan, out / WORK / "state.pt")

    scores = rater.predict(rater.tokens(validation.texts))[0].cpu().numpy() if validation.texts else np.zeros((0, 0))
    record = {
        "format": FORMAT,
        **asdict(recipe),
        "encoder": Path(recipe.encoder).name if Path(recipe.encoder).exists() else recipe.encoder,
        "teachers": [folder.name for folder in recipe.teachers],
        "rows": {"rated": len(training.ratings), "pairs": len(training.pairs), "all": len(rows)},
        "held_out": {"rated": len(validation.ratings), "pairs": len(validation.pairs)},
        "validation": validation.agreement(scores),
    }
    rater.cpu().save(out / WORK / "checkpoint")
    (out / WORK / "checkpoint" / RECORD).write_text(json.dumps(record, indent=2) + "\n")
    for path in (out / WORK / "checkpoint").iterdir():
        path.replace(out / path.name)
    shutil.rmtree(out / WORK)
    return record


def _taught(rows: pl.DataFrame, validation: Labels, recipe: Recipe, out: Path, device: torch.device) -> pl.DataFrame:
    rows = _without(rows, validation)
    if recipe.teachers:
        texts = rows["text"].to_list()
        made = pl.Series("text", list(variants.remixed(texts, recipe.remix, recipe.plan.seed)), pl.String)
        rows = pl.concat([rows.select("text"), _without(made.to_frame(), validation)]).unique(maintain_order=True)
        texts = rows["text"].sample(fraction=1, shuffle=True, seed=recipe.plan.seed).to_list()
        rows = teachers.score(recipe.teachers, texts, device, out / WORK)
        with replacing(out / TAUGHT) as draft:
            rows.write_parquet(draft)
    if not (names := [name for name in validation.names if name in rows]):
        source = f"the teachers' {DIMENSIONS}" if recipe.teachers else "--distil's files, and there is no --teacher"
        raise ValuescopeError(f"none of {', '.join(validation.names)} is in {source}")
    return rows.select("text", pl.col(names).cast(pl.Float32), pl.selectors.starts_with(teachers.FEATURE))


def _without(rows: pl.DataFrame, validation: Labels) -> pl.DataFrame:
    return rows.filter(~np.isin(keys(rows["text"].to_list()), keys(validation.texts)))


def _fit(rater: Rater, rows: pl.DataFrame, pairs: pl.DataFrame, plan: loop.Plan, state: Path) -> None:
    """Squared error on every target that a row has, and a logistic loss on each pair's difference."""
    names = [dimension.name for dimension in rater.dimensions]
    values = rows.select(*names, pl.exclude("text", *names)).cast(pl.Float32).to_numpy(order="c", writable=True)
    targets = torch.from_numpy(values).to(rater.device)
    features = torch.nn.Linear(rater.head.in_features, max(targets.shape[1] - len(names), 1), device=rater.device)
    tokens = rater.tokens(pl.concat([rows["text"], pairs["lower"], pairs["higher"]]).to_list())
    judged = torch.tensor([names.index(name) for name in pairs["dimension"]], device=rater.device)

    random, batches = np.random.default_rng(plan.seed), []
    for _ in range(plan.epochs):
        # A pair goes by its lower text. Rows and pairs then fill batches in proportion to their numbers.
        batches += tokens.shuffled(np.arange(len(rows) + len(pairs)), plan.batch, random)

    def loss(batch: np.ndarray) -> torch.Tensor:
        rated, lower = batch[batch < len(rows)], batch[batch >= len(rows)]
        scores, pooled = rater(tokens, np.concatenate([rated, lower, lower + len(pairs)]))
        own, low, high = scores.split([len(rated), len(lower), len(lower)])
        wanted = targets[rated]
        total = _squared_error(own, wanted[:, : len(names)])
        if wanted.shape[1] > len(names):
            total = total + FEATURE_WEIGHT * _squared_error(features(pooled[: len(rated)]), wanted[:, len(names) :])
        if len(lower):
            margin = (high - low).gather(1, judged[lower - len(rows), None])
            total = total + torch.nn.functional.softplus(-2 * margin).sum() / len(names)
        return total / len(batch)

    digest = hashlib.sha256(tokens.ids.tobytes() + np.nan_to_num(values[:, : len(names)]).tobytes()).digest()
    loop.train(torch.nn.ModuleList([rater, features]), batches, loss, plan, state, digest)


def _squared_error(found: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return ((found - wanted.nan_to_num()) * ~wanted.isnan()).square().mean(1).sum()
