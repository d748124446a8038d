"""Labelled texts, as `train normness`, `export` and `evaluate` read them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from valuescope.errors import ValuescopeError
from valuescope.events import Dimension
from valuescope.models.text import clean
from valuescope.offline.language import definitions
from valuescope.sources.tables import find_header

MAX_TOKENS = 128
HEAD, DIMENSIONS = "head.safetensors", "dimensions.json"
VALIDATION_PERCENT = 15
PAIRS = pl.Schema({"dimension": pl.String, "lower": pl.String, "higher": pl.String})


@dataclass(frozen=True)
class Labels:
    """`ratings` has `text` and a column for each dimension, null where unrated; `pairs` has the columns of `PAIRS`."""

    dimensions: list[Dimension]
    ratings: pl.DataFrame
    pairs: pl.DataFrame

    @property
    def names(self) -> list[str]:
        return [dimension.name for dimension in self.dimensions]

    @property
    def texts(self) -> list[str]:
        """The rated texts, then each pair's lower one, then each pair's higher one."""
        return pl.concat([self.ratings["text"], self.pairs["lower"], self.pairs["higher"]]).to_list()

    def standardised(self) -> np.ndarray:
        columns = pl.col(self.names)
        return self.ratings.select((columns - columns.mean()) / columns.std()).to_numpy().astype(np.float32)

    def split(self) -> tuple["Labels", "Labels"]:
        """Training and validation, which share no comment. A pair with one comment in each is left out.

        The rows that say `validation` are held out. A dimension that has none holds out by a hash of the text.
        """
        marked = self.ratings.filter(split="validation"), self.pairs.filter(split="validation")
        held = set(keys(Labels(self.dimensions, *marked).texts))
        for name in self.names:
            if not len(Labels(self.dimensions, *marked).only(name).texts):
                held |= {key for key in keys(self.only(name).texts) if key % 100 < VALIDATION_PERCENT}

        def part(wanted: bool) -> Labels:
            def inside(texts: pl.Series) -> pl.Series:
                return pl.Series([(key in held) == wanted for key in keys(texts.to_list())], dtype=pl.Boolean)

            pairs = self.pairs.filter(inside(self.pairs["lower"]) & inside(self.pairs["higher"]))
            return Labels(self.dimensions, self.ratings.filter(inside(self.ratings["text"])), pairs)

        return part(False), part(True)

    def only(self, name: str) -> "Labels":
        dimensions = [dimension for dimension in self.dimensions if dimension.name == name]
        return Labels(dimensions, self.ratings.drop_nulls(name), self.pairs.filter(dimension=name))

    def agreement(self, scores: np.ndarray) -> dict[str, dict[str, float]]:
        """Of `scores`, a row for each of `texts`: Spearman with the ratings, and the share of pairs in order."""
        rated, lower, higher = np.split(scores, [len(self.ratings), len(self.ratings) + len(self.pairs)])
        found: dict[str, dict[str, float]] = {name: {} for name in self.names}
        for i, name in enumerate(self.names):
            if self.ratings[name].drop_nulls().n_unique() > 1:
                value = spearmanr(rated[:, i], self.ratings[name].to_numpy(), nan_policy="omit")[0]
                found[name]["spearman"] = round(float(np.nan_to_num(value)), 4)
            if (own := (self.pairs["dimension"] == name).to_numpy()).any():
                found[name]["pairs_in_order"] = round(float((higher[own, i] > lower[own, i]).mean()), 4)
        return found


def keys(texts: Sequence[str]) -> list[int]:
    """A number that copies of a comment share, whatever their case and spacing."""
    return [zlib.crc32("".join(text.lower().split()).encode()) for text in texts]


def read(paths: Sequence[Path], known: Sequence[Dimension]) -> Labels:
    """Tables, and folders from `label`. Dimensions that a folder defines join the `known` ones."""
    defined, files = {dimension.name: dimension for dimension in known}, []
    for path in paths:
        if (path / DIMENSIONS).is_file():
            defined |= {dimension.name: dimension for dimension in read_dimensions(path / DIMENSIONS)}
            files += [file for name in ("ratings.jsonl", "pairs.jsonl") if (file := path / name).is_file()]
        else:
            files.append(path)
    split = {"split": pl.String}
    ratings = [pl.DataFrame(schema={"text": pl.String, **split, **dict.fromkeys(defined, pl.Float64)})]
    pairs = [pl.DataFrame(schema={**PAIRS, **split})]
    for file in files:
        if len(table := read_table(file)):
            rows = _shaped(table, file, list(defined))
            (ratings if "text" in rows else pairs).append(rows)
    rated, paired = pl.concat(ratings, how="diagonal"), pl.concat(pairs, how="diagonal")
    used = [each for name, each in defined.items() if rated[name].count() or name in paired["dimension"]]
    if not used:
        raise ValuescopeError(f"{', '.join(map(str, paths))}: there are no ratings or pairs")
    return Labels(used, rated.select("text", "split", *(each.name for each in used)), paired)


def read_table(path: Path) -> pl.DataFrame:
    """Parquet, CSV or JSON lines, with its column names in lower case."""
    if path.is_dir():
        raise ValuescopeError(f"{path} is a folder with no {DIMENSIONS}; name the files in it")
    try:
        if not path.stat().st_size:
            return pl.DataFrame()
        if path.suffix.lower() == ".parquet":
            table = pl.read_parquet(path, glob=False)
        elif path.suffix.lower() in (".csv", ".tsv"):
            content = path.read_bytes()
            above, delimiter = find_header(content[:65_536], [{"text"}, {"lower", "higher"}]) or (0, ",")
            table = pl.read_csv(content, separator=delimiter, skip_lines=above, infer_schema=False)
        else:
            table = pl.read_ndjson(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), infer_schema_length=None)
        return table.rename(lambda name: name.strip().lower())
    except pl.exceptions.PolarsError as error:
        raise ValuescopeError(f"{path} is not Parquet, or CSV or JSON lines in UTF-8: {error}") from error


def read_dimensions(path: Path) -> list[Dimension]:
    return [Dimension(each.name, each.poles, each.comparatives, each.levels) for each in definitions.read(path)]


def standard_dimensions() -> list[Dimension]:
    """The paper's five learned dimensions, then the one that ranks length."""
    return read_dimensions(Path(__file__).with_name(DIMENSIONS))


def checkpoint_dimensions(folder: Path) -> list[Dimension]:
    """One for each output of the head."""
    return read_dimensions(folder / DIMENSIONS) if (folder / DIMENSIONS).exists() else standard_dimensions()[:-1]


def cleaned(texts: pl.Series) -> pl.Series:
    return pl.Series(texts.name, [clean(text) for text in texts.cast(pl.String).to_list()], pl.String)


def _shaped(table: pl.DataFrame, path: Path, names: list[str]) -> pl.DataFrame:
    named = path.name.partition("-")[0]  # as in politeness-wiki.jsonl
    if "first" in table and "second" in table and table.schema.get("higher") == pl.Struct:
        table = _from_verdicts(table)
    elif named in names and "dimension" not in table:
        table = table.rename({"score": named}, strict=False).with_columns(dimension=pl.lit(named))
    split = [pl.col("split").cast(pl.String).str.strip_chars().str.to_lowercase()] * ("split" in table)
    if set(PAIRS) <= set(table.columns):
        table = table.drop_nulls(list(PAIRS))
        if unknown := set(table["dimension"]) - set(names):
            raise ValuescopeError(f"{path} has pairs for {min(unknown)!r}, which is not defined; see --dimensions")
        return table.select("dimension", cleaned(table["lower"]), cleaned(table["higher"]), *split)
    if "text" not in table or not (rated := [name for name in names if name in table]):
        raise ValuescopeError(
            f"{path} needs the columns dimension, lower and higher, or text and one of {', '.join(names)}; "
            f"it has {', '.join(table.columns)}"
        )
    try:
        numbers = pl.col(rated).cast(pl.String).str.strip_chars().replace("", None).cast(pl.Float64).fill_nan(None)
        table = table.with_columns(numbers).filter(pl.any_horizontal(pl.col(rated).is_not_null())).drop_nulls("text")
    except pl.exceptions.PolarsError as error:
        raise ValuescopeError(f"{path} has a rating that is not a number: {error}") from error
    if any(table[name].is_infinite().any() for name in rated):
        raise ValuescopeError(f"{path} has a rating that is infinite")
    return table.select(cleaned(table["text"]), *rated, *split)


def _from_verdicts(table: pl.DataFrame) -> pl.DataFrame:
    """The paper's form: `first`, `second`, and in `higher` which of them wins on each dimension."""
    rows = table.select("first", "second", "higher").unnest("higher")
    rows = rows.unpivot(index=["first", "second"], variable_name="dimension", value_name="winner")
    first = pl.when(pl.col("winner") == "first")
    return rows.filter(pl.col("winner").is_in(["first", "second"])).select(
        "dimension", lower=first.then("second").otherwise("first"), higher=first.then("first").otherwise("second")
    )
