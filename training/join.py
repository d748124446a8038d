"""Joins ratings.csv, which holds no text, to the comments that it rates.

python training/join.py teacher-scored.parquet OUT.parquet
"""

import sys
from pathlib import Path

import polars as pl

texts = pl.read_parquet(sys.argv[1], columns=["text"]).with_row_index("row")
ratings = pl.read_csv(Path(__file__).with_name("ratings.csv"), schema_overrides={"row": pl.UInt32})
ratings.join(texts, on="row", maintain_order="left").drop("row").write_parquet(sys.argv[2])
