"""What Reddit's fields mean: records to comments and posts."""

import hashlib
from datetime import UTC, datetime

import msgspec
import polars as pl

from valuescope.events import COMMENT, HASHED_ID, LAST_TIME, MAX_NAME, MAX_TEXT, VOTE_DELAY
from valuescope.sources.records import Block, Record, without_surrogates

YOUNG = VOTE_DELAY // 2  # a score read sooner than this after its comment is not yet a vote
_WHOLE = r"^-?[0-9]+(\.00?)?$"  # 1.000 could be one or a thousand
_NO_VALUE = ["nan", "na", "n/a", "null", "none"]
_NUMBER = r"^-?[0-9]+(\.[0-9]*)?$"  # no exponents: a spreadsheet's 1.64E+09 has lost its digits


def interpret(
    block: Block, community: str | None, latest: int = LAST_TIME
) -> tuple[pl.DataFrame, pl.DataFrame, list[tuple[int, str]]]:
    """Comments (with `author_hash`), posts, and the lines that are neither with the reason."""
    table = block.table.with_columns(pl.exclude("line", "body").str.strip_chars().replace("", None))
    table = table.with_columns(
        id=_bare("id"),
        thread=_bare("link_id"),
        parent=_bare("parent_id"),
        community=pl.col("subreddit").fill_null(pl.lit(community, pl.String)).str.replace(r"^/?r/", ""),
        time=_seconds(table["created_utc"]),
        score=pl.when(~pl.col("score").str.to_lowercase().is_in(_NO_VALUE)).then("score"),
        votes=_number(pl.col("score"), _WHOLE),
        # Reddit's listings give a post an empty body, and spreadsheets give it a blank one.
        is_post=pl.col("title").is_not_null() & (pl.col("body").fill_null("") == "") & pl.col("link_id").is_null(),
    )
    table = table.with_columns(problem=_problem(latest))
    good = table.filter(pl.col("problem").is_null())
    posts = good.filter("is_post").select(thread="id", post_title="title", post_created_utc="time")
    bad = table.select("line", "problem").drop_nulls().rows()
    return _comments(good.filter(~pl.col("is_post"))), posts, sorted(block.bad + bad)


def from_api(comments: list[dict]) -> pl.DataFrame:
    records = msgspec.convert(without_surrogates(comments), list[Record])
    return interpret(Block.of_records(range(len(records)), records, []), None)[0]


def _problem(latest: int) -> pl.Expr:
    comment = ~pl.col("is_post")
    longest = pl.max_horizontal(pl.col("id", "thread", "parent", "community").str.len_chars())
    return (
        pl.when(comment & pl.col("body").is_null() & pl.col("link_id").is_null())
        .then(pl.lit("it has no body or title"))
        .when(pl.col("created_utc").is_null())
        .then(pl.lit("it has no created_utc"))
        .when(~pl.col("time").is_between(1, LAST_TIME).fill_null(False))
        .then(pl.format("created_utc '{}' is neither Unix seconds nor an ISO 8601 date", _short("created_utc")))
        .when(pl.col("time") > latest)
        .then(pl.lit("it is dated in the future"))
        .when(comment & pl.col("community").is_null())
        .then(pl.lit("it has no subreddit; name one with --community"))
        .when(comment & pl.col("score").is_not_null() & pl.col("votes").is_null())
        .then(pl.format("score '{}' is not a whole number without separators", _short("score")))
        .when(longest > MAX_NAME)
        .then(pl.lit(f"its subreddit or an id is longer than {MAX_NAME} characters"))
    )


def _comments(table: pl.DataFrame) -> pl.DataFrame:
    body = pl.col("body").fill_null("").str.strip_chars()
    skip = (
        pl.when(body == "[deleted]")
        .then(pl.lit("deleted"))
        .when(body.str.contains(r"(?i)^\[ ?removed( by (reddit|moderator))? ?\]$"))
        .then(pl.lit("removed"))
        .when(pl.col("author").str.to_lowercase() == "automoderator")
        .then(pl.lit("automoderator"))
        .when(body == "")
        .then(pl.lit("empty"))
    )
    read_at = _number(pl.coalesce("retrieved_2nd_on", "retrieved_on", "retrieved_utc"))
    young = ((read_at > 0) & (read_at - pl.col("time") < YOUNG)).fill_null(False)
    authors = {name: _digest(name.lower()) for name in table["author"].drop_nulls().unique() if name != "[deleted]"}
    table = table.with_columns(
        created_utc="time",
        post_created_utc=pl.lit(None, pl.Int64),
        votes=pl.when(~young).then("votes"),
        skip=skip,
        text=pl.when(skip.is_null()).then(body.str.replace_all(r"\r+\n", "\n").str.slice(0, MAX_TEXT)),
        title="link_title",
        author_hash=pl.col("author").replace_strict(authors, default=None, return_dtype=pl.String),
    )
    return _with_ids(table).select(*COMMENT, "author_hash")


def _with_ids(table: pl.DataFrame) -> pl.DataFrame:
    """Hash the content of rows that have no id. Votes are left out: they differ between copies of a dump."""
    missing = table["id"].is_null()
    if not missing.any():
        return table
    parts = pl.col("community").str.to_lowercase(), "time", "thread", "parent", "author", "text", "skip"
    content = table.filter(missing).select(pl.concat_str(parts, separator="\0", ignore_nulls=True)).to_series()
    return table.with_columns(table["id"].scatter(missing.arg_true(), [HASHED_ID + _digest(row) for row in content]))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def _bare(name: str) -> pl.Expr:
    return pl.col(name).str.replace(r"^t[13]_", "")


def _short(name: str) -> pl.Expr:
    return pl.col(name).str.slice(0, 40)


def _number(text: pl.Expr, form: str = _NUMBER) -> pl.Expr:
    return pl.when(text.str.contains(form)).then(text).cast(pl.Float64).cast(pl.Int64, strict=False)


def _seconds(text: pl.Series) -> pl.Expr:
    dates = {value: _iso_seconds(value) for value in text.filter(~text.str.contains(_NUMBER)).unique()}
    column = pl.col(text.name)
    return pl.coalesce(_number(column), column.replace_strict(dates, default=None, return_dtype=pl.Int64))


def _iso_seconds(text: str) -> int | None:
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        return None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
