"""What a study found, and its files."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from statsmodels.stats.multitest import multipletests

from valuescope.files import inert, replacing

FORMAT = 1
RISK = 0.05


@dataclass
class Result:
    rows: pl.DataFrame
    figure: Figure
    brief: pl.DataFrame  # the part of the rows that suits a terminal
    notes: list[str]
    files: dict[str, bytes] = field(default_factory=dict)  # any others, by name

    def write(self, folder: Path, name: str, about: Mapping[str, object]) -> list[str]:
        """Every file is replaced, or none. Returns their names."""
        picture = BytesIO()
        self.figure.savefig(picture, format="png", dpi=130)
        record = {"format": FORMAT, "study": name, **about, "notes": self.notes, "rows": self.rows.to_dicts()}
        files = {
            f"{name}.csv": csv(self.rows),
            f"{name}.json": json.dumps(record, indent=1, default=str).encode() + b"\n",
            f"{name}.png": picture.getvalue(),
        } | self.files
        with ExitStack() as stack:
            for file, content in files.items():
                stack.enter_context(replacing(folder / file)).write_bytes(content)
        return list(files)


def csv(rows: pl.DataFrame) -> bytes:
    return inert(rows).write_csv().encode()


def corrected(p_values: pl.Series) -> pl.Series:
    """Holm's correction over the tests that were made."""
    values = p_values.cast(pl.Float64).to_numpy(writable=True)
    if (made := ~np.isnan(values)).any():
        values[made] = multipletests(values[made], method="holm")[1]
    return pl.Series(values, nan_to_null=True)


def with_p_values(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.fill_nan(None).with_columns(p_value=corrected(rows["p_uncorrected"]))
