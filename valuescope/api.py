"""The Python interface."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from valuescope.config import load
from valuescope.errors import ValuescopeError
from valuescope.events import COMMENT
from valuescope.sources.selection import Moment, Selection
from valuescope.stream.inputs import Options, open_scorer, writing_to

if TYPE_CHECKING:
    from valuescope.stream.replay import Replay

PathLike = str | os.PathLike
_scorer = lru_cache(maxsize=2)(open_scorer)


def score(texts: str | Iterable[str], *, bundle: PathLike | None = None, device: str | None = None) -> pl.DataFrame:
    """One row per text, in order: each dimension in [0, 1], and the predicted `preference`."""
    texts = [texts] if isinstance(texts, str) else list(texts)
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValuescopeError(f"text {position} is {type(text).__name__}, not str")
    scorer = _scorer(Options(load(bundle=bundle and os.fspath(bundle), device=device)))
    column = pl.Series("text", [text.encode(errors="replace") for text in texts], pl.Binary).cast(pl.String)
    comments = pl.DataFrame(schema=COMMENT).clear(len(texts)).with_columns(column)
    batches = comments.iter_slices(scorer.batch_size) if texts else [comments]
    return pl.concat(scorer.score(batch).select(scorer.columns) for batch in batches)


def replay(
    paths: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    community: str | None = None,
    subreddit: str | Iterable[str] | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    sample: float | None = None,
    bundle: PathLike | None = None,
    device: str | None = None,
    progress: bool = False,
    false_alerts_per_year: float | None = None,
    config: PathLike | None = None,
) -> "Replay":
    """Replay dumps or scored Parquet. With `out`, also write what `valuescope replay` writes."""
    from valuescope.stream.replay import replay_files

    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    settings = load(
        _path(config), bundle=bundle and os.fspath(bundle), device=device, false_alerts_per_year=false_alerts_per_year
    )
    selection = Selection.of(subreddit, since, until, sample)
    with writing_to(_path(out), Options(settings, community, progress, selection)) as options:
        return replay_files(files, _path(out), options)


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)
