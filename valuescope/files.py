"""Writing output safely."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a sibling of `path` to write, which takes its place only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.touch()
        yield draft
        draft.replace(path)
        for other in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
            with suppress(OSError):
                if not other.stat().st_size:  # left by a run that was killed
                    other.unlink()
    finally:
        draft.unlink(missing_ok=True)


def inert(table: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1"))
