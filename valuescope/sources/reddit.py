"""What Reddit's fields mean: records to comments and posts."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec
import numpy as np
import polars as pl

from valuescope.events import COMMENT, HASHED_ID, LAST_TIME, MAX_NAME, MAX_TEXT, MAX_TITLE, VOTE_DELAY
from valuescope.sources.records import FIELDS, Block, Record, without_surrogates

YOUNG = VOTE_DELAY // 2  # a score read sooner than this after its comment is not yet a vote
EXTRAS = pl.Schema(  # columns that an offline command can ask for
    {
        "author": pl.String,
        "edited": pl.Boolean,
        "top_level": pl.Boolean,
        "score_age": pl.Int64,
        "media": pl.Boolean,
        "post_text": pl.String,
    }
)
_WHOLE = r"^-?[0-9]+(\.00?)?$"  # 1.000 could be one or a thousand
_GROUPED = r"^-?[1-9][0-9]{0,2}([.,'\s][0-9]{3})+$"
_NEGATIVE = r"^(?:\x{2212}(.+)|\((.+)\)|(.+)-)$"  # as spreadsheets show it
_NO_VALUE = ["nan", "na", "n/a", "null", "none"]
_NUMBER = r"^-?[0-9]+(\.[0-9]*)?$"  # no exponents: a spreadsheet's 1.64E+09 has lost its digits
_READ_AT = "retrieved_2nd_on", "retrieved_on", "retrieved_utc"
_REMOVED = r"(?i)^\[ ?removed( by (reddit|moderator))? ?\]$"
_MEDIA = (
    r"(?i)^(https?://)?([\w-]+\.)*([iv]\.redd\.it|preview\.redd\.it|reddit\.com/gallery|youtu\.be|clips\.twitch\.tv"
    r"|(imgur|youtube|gfycat|redgifs|giphy|vimeo|streamable|tiktok|flickr|reddituploads)\.com)(/|$)"
    r"|/.*\.(jpe?g|png|gifv?|webp|mp4|webm|mov)([?#]|$)"
)


def interpret(
    block: Block, community: str | None, latest: int = LAST_TIME, extras: Sequence[str] = ()
) -> tuple[pl.DataFrame, pl.DataFrame, list[tuple[int, str]]]:
    """Comments and posts, each with its `extras`, and the lines that are neither with the reason."""
    given = [name for name in FIELDS if block.table[name].null_count() < len(block.table)]
    loose = pl.col(name for name in given if name not in ("body", "selftext")).str.strip_chars()
    table = block.table.with_columns(pl.when(loose != "").then(loose))
    table = table.with_columns(
        _seconds(table["created_utc"]).alias("time"),
        _seconds(table.select(pl.coalesce(_READ_AT)).to_series()).alias("read_at"),
        _whole(table["score"]).alias("votes"),
        id=_bare(pl.coalesce("id", pl.when(pl.col("name").str.contains("^t[13]_")).then("name"))),
        thread=_bare(pl.col("link_id")),
        parent=_bare(pl.col("parent_id")),
        community=_named(pl.col("subreddit").fill_null(pl.lit(community, pl.String))),
        # Reddit's listings give a post an empty body, and spreadsheets give it a blank one.
        is_post=(pl.col("title").is_not_null() | pl.col("name").str.starts_with("t3_").fill_null(False))
        & (pl.col("body").fill_null("") == "")
        & pl.col("link_id").is_null(),
    )
    bad = _problems(table, latest)
    if len(bad):
        table = table.filter(~pl.col("line").is_in(bad["line"].implode()))
    comments = _comments(table.filter(~table["is_post"]), extras)
    return comments, _posts(table.filter(table["is_post"]), extras), sorted(block.bad + bad.rows())


def from_api(comments: list[dict]) -> pl.DataFrame:
    records = msgspec.convert(without_surrogates(comments), list[Record])
    return interpret(Block.of_records(range(len(records)), records, []), None)[0]


def _problems(table: pl.DataFrame, latest: int) -> pl.DataFrame:
    comment = ~pl.col("is_post")
    unread = pl.when(pl.col("votes").is_null()).then("score").str.to_lowercase()
    longest = pl.max_horizontal(pl.col("id", "thread", "parent", "community").str.len_chars())
    problems = [
        (comment & pl.col("body").is_null() & pl.col("link_id").is_null(), pl.lit("it has no body or title")),
        (pl.col("created_utc").is_null(), pl.lit("it has no created_utc")),
        (
            ~pl.col("time").is_between(1, LAST_TIME).fill_null(False),
            pl.format("created_utc '{}' is neither Unix seconds nor an ISO 8601 date", _short("created_utc")),
        ),
        (pl.col("time") > latest, pl.lit("it is dated in the future")),
        (comment & pl.col("community").is_null(), pl.lit("it has no subreddit; name one with --community")),
        (
            comment & ~unread.is_in(_NO_VALUE),
            pl.format("score '{}' is not a whole number without separators", _short("score")),
        ),
        (longest > MAX_NAME, pl.lit(f"its subreddit or an id is longer than {MAX_NAME} characters")),
    ]
    bad = table.filter(pl.any_horizontal(test for test, _ in problems))
    if not len(bad):
        return bad
    return bad.select("line", problem=pl.coalesce(pl.when(test).then(reason) for test, reason in problems))


def _comments(table: pl.DataFrame, extras: Sequence[str]) -> pl.DataFrame:
    body, age = pl.col("body"), pl.when(pl.col("read_at") > 0).then(pl.col("read_at") - pl.col("time"))
    automoderator = pl.col("author").str.contains("(?i)^automoderator$")
    skip = (
        pl.when(body == "[deleted]")
        .then(pl.lit("deleted"))
        .when(body.str.contains(_REMOVED))
        .then(pl.lit("removed"))
        .when(automoderator)
        .then(pl.lit("automoderator"))
        .when(body == "")
        .then(pl.lit("empty"))
    )
    hidden = _is_set("score_hidden") & (pl.col("votes") == 1)  # Reddit shows a hidden score as 1
    table = table.with_columns(body.fill_null("").str.strip_chars(), _parents(table))
    table = table.with_columns(
        created_utc="time",
        post_created_utc=pl.lit(None, pl.Int64),
        votes=pl.when(~pl.coalesce(age < YOUNG, hidden, False)).then("votes"),
        skip=skip,
        title="link_title",
    )
    table = table.with_columns(
        text=pl.when(pl.col("skip").is_null()).then(body.str.replace_all(r"\r+\n", "\n").str.slice(0, MAX_TEXT))
    )
    more = {
        "author": pl.when(~automoderator & (pl.col("author") != "[deleted]")).then("author").str.to_lowercase(),
        "edited": pl.when(_is_set("is_edited")).then(True).otherwise(_is_set("edited")),
        "top_level": pl.coalesce(pl.col("parent") == pl.col("thread"), ~pl.col("tree_path").str.contains("_")),
        "score_age": age,
    }
    return _with_ids(table).select(*COMMENT, **{name: more[name] for name in extras if name in more})


def _posts(table: pl.DataFrame, extras: Sequence[str]) -> pl.DataFrame:
    text, address = pl.col("selftext").str.strip_chars(), pl.coalesce("url", "domain")
    hinted = pl.col("post_hint").str.contains("image|video|gallery")
    more = {
        "media": pl.when(hinted).then(True).otherwise(pl.coalesce(address.str.contains(_MEDIA), hinted)),
        "post_text": pl.when(~text.is_in(["", "[deleted]"]) & ~text.str.contains(_REMOVED))
        .then(text)
        .str.slice(0, MAX_TEXT),
    }
    return table.select(
        "community",
        thread="id",
        post_title=pl.col("title").str.slice(0, MAX_TITLE),
        post_created_utc="time",
        **{name: more[name] for name in extras if name in more},
    )


def _parents(table: pl.DataFrame) -> pl.Series:
    """Some of Pushshift gives a parent's base-36 id as a number, and none at all to a top-level comment."""
    parent, digits = pl.col("parent"), r"^[0-9]{1,15}(\.0)?$"
    numeric = (
        pl.col("parent_id").str.contains(digits)
        & pl.col("link_id").str.starts_with("t3_")
        & (parent != pl.col("thread"))
        & ~pl.col("id").str.contains(digits)
    )
    parents, converted = table.select(
        parent.fill_null(pl.when(pl.col("nest_level").is_in(["1", "1.0"])).then("thread")), numeric.fill_null(False)
    )
    if not converted.any():
        return parents
    ids = [np.base_repr(int(float(number)), 36).lower() for number in parents.filter(converted)]
    return parents.scatter(converted.arg_true(), ids)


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


def _bare(name: pl.Expr) -> pl.Expr:
    return name.str.strip_prefix("t1_").str.strip_prefix("t3_")


def _named(community: pl.Expr) -> pl.Expr:
    return community.str.strip_prefix("/r/").str.strip_prefix("r/")


def _short(name: str) -> pl.Expr:
    return pl.col(name).str.slice(0, 40)


def _is_set(name: str) -> pl.Expr:
    """True, or a time."""
    text = pl.col(name).str.to_lowercase()
    return pl.when(~text.is_in(_NO_VALUE)).then(~text.is_in(["false", "0", "0.0"]))


def _whole(text: pl.Series, form: str = _WHOLE) -> pl.Series:
    numbers = text.cast(pl.Int64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    text = text.str.replace(_NEGATIVE, "-${1}${2}${3}").str.replace(",(00?)$", ".${1}")
    grouped = text.str.contains(_GROUPED) & ~text.str.contains(r"^[^.,]*[.,]000$")
    text = text.str.replace_all(r"[^0-9-]", "").zip_with(grouped, text)
    fractions = pl.when(text.str.contains(form)).then(text).cast(pl.Float64).cast(pl.Int64, strict=False)
    return pl.select(pl.coalesce(numbers, fractions)).to_series()


def _seconds(text: pl.Series) -> pl.Series:
    seconds = _whole(text, _NUMBER)
    if seconds.null_count() == text.null_count():
        return seconds
    dates = {value: iso_seconds(value) for value in text.filter(seconds.is_null()).drop_nulls().unique()}
    return seconds.fill_null(text.replace_strict(dates, default=None, return_dtype=pl.Int64))


def iso_seconds(text: str) -> int | None:
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        return None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
