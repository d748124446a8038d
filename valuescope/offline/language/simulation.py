"""The Community Language Simulation (Park et al. 2024, section 4.2.2 and appendix H)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.files import replacing
from valuescope.models.scorer import Scorer
from valuescope.models.text import clean
from valuescope.offline.language import answers, faithfulness, lexical, prompts, sampling
from valuescope.offline.language.client import Client, Question
from valuescope.offline.language.definitions import Definition
from valuescope.offline.language.output import write_json
from valuescope.sources.dump import Dump
from valuescope.sources.scored import KEY

if TYPE_CHECKING:
    from valuescope.offline.language.quality import Quality

FORMAT = 1
LEVELS = range(1, 6)
MAX_ORIGINAL = 1500  # characters; the filters' models read little more
CONTROLS = 200  # pairs of unrelated comments, to show what the content filter lets through
EXTRAS = *sampling.EXTRAS, "edited", "media"
FLUENCY, CONTENT = "perplexity", "bert-score"
FILTERS = {"server": [answers.FAILED], "lexical": lexical.REASONS, "fluency": [FLUENCY], "content": [CONTENT]}
DISTILLED = ["id", "community", "thread", "created_utc", "top_level", "dimension", "level"]
DISTILLED += ["normness", "original_normness", "preference", "original_preference"]
_LINK = r"(?:https?://|www\.)\S+"
_LINK_ONLY = rf"(?i)^\W*(?:(?:\[{_LINK}\]\(\S+\)|!\[\w*\]\(\S+\)|{_LINK})\W*)+$"
Progress = Callable[[str, int], Any]  # from an action and its size to a bar


def preprocess(dump: Dump, plan: sampling.Plan) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
    """The comments to rewrite, and the first rows of the funnel. No rewrite is paid for only to be removed here."""
    unfit = {
        "edited": pl.col("edited"),
        "link only": pl.col("text").str.contains(_LINK_ONLY),
        "media post": pl.col("media"),
        "immature votes": pl.col("votes").is_null(),
        "too long": pl.col("text").str.len_chars() > MAX_ORIGINAL,
    }
    comments, removed = sampling.sample(dump, plan, unfit)
    comments = comments.filter(pl.col("shown") != "")
    if comments["shown"].n_unique() < 2:
        raise ValuescopeError("the fluency filter needs the spread of two comments or more")
    steps = [("preprocessing", reason, count) for reason, count in removed.items()]
    steps.append(("sampling", "not drawn", len(dump.archive) - removed.total() - len(comments)))
    return comments, _funnel("comments", len(dump.archive), steps)


def screen(rewrites: pl.DataFrame, quality: "Quality", threshold: float, bar: Progress) -> tuple[pl.DataFrame, dict]:
    """The last two filters. Rows have an `original`, its `rewrite`, and a `removed` that may be null."""
    originals = rewrites["original"].unique(maintain_order=True).to_list()
    rewrites = rewrites.with_row_index("row")
    left = rewrites.filter(pl.col("removed").is_null())
    with bar("Fluency", len(originals) + len(left)) as shown:
        usual = quality.perplexity(originals, shown.update)
        left = left.with_columns(perplexity=quality.perplexity(left["rewrite"].to_list(), shown.update))
    mean, deviation = float(usual.mean()), float(usual.std(ddof=1))
    fluent = left.filter((pl.col("perplexity") - mean).abs() <= deviation)
    with bar("Content", len(fluent)) as shown:
        similarity = quality.similarity(fluent.select("original", "rewrite").rows(), shown.update)
    rewrites = rewrites.join(left.select("row", "perplexity"), on="row", how="left", maintain_order="left")
    fluent = fluent.select("row", bert_score=pl.Series(similarity))
    rewrites = rewrites.join(fluent, on="row", how="left", maintain_order="left").drop("row")
    score = pl.col("bert_score")
    reason = pl.when(score.is_null()).then(pl.lit(FLUENCY)).when(score.fill_nan(-1) < threshold).then(pl.lit(CONTENT))

    unrelated = quality.similarity(list(pairwise(originals[: CONTROLS + 1])))
    measured = {
        "original_perplexity": {"mean": mean, "deviation": deviation},
        "content_threshold": threshold,
        "unrelated": {"pairs": len(unrelated), "pass": int((unrelated >= threshold).sum())},
    }
    return rewrites.with_columns(removed=pl.coalesce("removed", reason)), measured


@dataclass
class Simulation:
    client: Client
    comments: pl.DataFrame
    dimensions: Sequence[Definition]

    def questions(self) -> Iterator[Question]:
        for dimension in self.dimensions:
            for text, title in self.comments.select("shown", "title").iter_rows():
                yield from (prompts.rewrite(dimension, text, title and clean(title), level) for level in LEVELS)

    def rewrite(self, progress: Callable[[int], object] = int) -> pl.DataFrame:
        """A row for each question, through the lexical filter."""
        given = self.client.ask(self.questions(), progress)
        table = pl.DataFrame({"dimension": [each.name for each in self.dimensions]})
        for inner in (self.comments.rename({"shown": "original"}), pl.DataFrame({"level": LEVELS})):
            table = table.join(inner, how="cross", maintain_order="left_right")
        found = [
            lexical.extract(answer, original) if answer else (None, answers.FAILED)
            for answer, original in zip(given, table["original"], strict=True)
        ]
        return table.hstack(pl.DataFrame(found, {"rewrite": pl.String, "removed": pl.String}, orient="row"))

    def score(self, kept: pl.DataFrame, scorer: Scorer, progress: Callable[[int], object] = int) -> pl.DataFrame:
        """Each rewrite in its original's place: under the same title, at the same time."""
        own = pl.coalesce(pl.when(pl.col("dimension") == each.name).then(each.name) for each in self.dimensions)
        scores = _scored(kept.with_columns(text="rewrite"), scorer, progress).with_columns(normness=own)
        names = [each.name for each in self.dimensions]
        originals = _scored(self.comments, scorer, progress).select("community", "id", *names, "preference")
        before = kept.select("community", "id", "dimension").join(originals, ["community", "id"], maintain_order="left")
        before = before.select(original_normness=own, original_preference="preference")
        kept = kept.with_columns(scores["normness"], scores["preference"], *before, top_level=sampling.TOP_LEVEL)
        return kept.select(DISTILLED)


def write(
    out: Path, rewrites: pl.DataFrame, distilled: pl.DataFrame, funnel: list[dict], scorer: Scorer, about: dict
) -> dict[str, Any]:
    """Write the three files, and return the summary, which quotes no text."""
    steps = [(name, why, int((rewrites["removed"] == why).sum())) for name, whys in FILTERS.items() for why in whys]
    header = {"format": FORMAT, "bundle": scorer.bundle.id}
    summary = header | about | {"funnel": funnel + _funnel("rewrites", len(rewrites), steps)}
    summary["faithfulness"] = faithfulness.measure(distilled)
    metadata = {KEY: msgspec.json.encode(header | {"dimensions": scorer.bundle.dimensions}).decode()}
    texts = "id", "community", "dimension", "level", "original", "rewrite", "removed", "perplexity", "bert_score"
    with replacing(out / "rewrites.parquet") as private, replacing(out / "distilled.parquet") as public:
        private.chmod(0o600)
        rewrites.select(texts).write_parquet(private, metadata=metadata)
        distilled.write_parquet(public, metadata=metadata)
        write_json(out / "simulation.json", summary)
    return summary


def _scored(comments: pl.DataFrame, scorer: Scorer, progress: Callable[[int], object]) -> pl.DataFrame:
    parts = []
    for start in range(0, max(len(comments), 1), scorer.batch_size):
        parts.append(scorer.score(comments.slice(start, scorer.batch_size)))
        progress(len(parts[-1]))
    return pl.concat(parts)


def _funnel(unit: str, start: int, steps: Sequence[tuple[str, str, int]]) -> list[dict[str, Any]]:
    left = start - np.cumsum([count for _, _, count in steps])
    return [
        {"filter": name, "reason": reason, "unit": unit, "removed": count, "left": int(rest)}
        for (name, reason, count), rest in zip(steps, left, strict=True)
    ]
