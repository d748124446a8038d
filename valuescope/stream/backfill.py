"""A replay as Prometheus blocks: what a worker would have shown at each midnight and hour, and at the end."""

import shutil
import subprocess
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import DAY, HOUR, VOTE_DELAY, Dimension
from valuescope.norms.sums import BINS, Sums
from valuescope.norms.table import tabulate
from valuescope.norms.windows import PREDICTED, SPANS, VOTED, Window
from valuescope.stream import journal, metrics, progress
from valuescope.stream.journal import Entry, Journal
from valuescope.stream.metrics import Sample

BLOCK = 1458 * HOUR  # one of the sizes that promtool aligns blocks to
HEAD = 3 * HOUR  # a block that reaches into this much of the present makes Prometheus drop what it has scraped there
TARGET = {"job": "valuescope", "instance": metrics.BACKFILLED}
Track = Iterator[tuple[int, Iterable[Sample]]]  # in time order: all that some metrics hold from then on


@dataclass(frozen=True)
class Backfill:
    blocks: int
    samples: int
    start: int
    end: int
    cut_short: bool  # by `HEAD`


def backfill(folder: Path, out: Path, shown: bool = False) -> Backfill:
    """Adds blocks to `out`, each whole, and only once all are made. It changes nothing that is already there."""
    path = folder / "norms.parquet"
    recorded = _read(path)
    if not (promtool := shutil.which("promtool")):
        raise ValuescopeError("backfill needs promtool on the PATH; it comes with Prometheus")
    limit = int(time.time()) - HEAD
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as texts, TemporaryDirectory(prefix=".backfill-", dir=out) as drafts:
        with _blaming(path):
            samples = _write(path, recorded, limit, Path(texts), shown)
        if not samples:
            raise ValuescopeError(f"{folder} has nothing from more than three hours ago, and only that is backfilled")
        files = sorted(Path(texts).iterdir())
        with progress.bar("Packing", len(files), shown, "blocks") as bar:
            for file in files:
                _pack(promtool, file, drafts)
                bar.update()
        blocks = [meta.parent for meta in Path(drafts).glob("*/meta.json")]
        for made in blocks:
            made.rename(out / made.name)
    cut_short = any(entry.end > limit for entry in recorded.entries.values())
    return Backfill(len(blocks), samples.total(), min(samples), max(samples), cut_short)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, msgspec.DecodeError) as error:
        raise ValuescopeError(f"{path} is damaged: {str(error)[:100]}") from error


def _read(path: Path) -> Journal:
    if not path.is_file():
        raise ValuescopeError(f"{path} is missing; give the folder that `valuescope replay --out` wrote")
    with _blaming(path):
        stored = pl.read_parquet_metadata(path).get(journal.KEY, "{}")
        if msgspec.json.decode(stored, type=dict).get("format") != journal.FORMAT:
            raise ValuescopeError(f"{path} is not as this release's `replay` writes it; replay again")
        return msgspec.json.decode(stored, type=Journal)


def _write(path: Path, recorded: Journal, limit: int, texts: Path, shown: bool) -> Counter[int]:
    """A file for each block, since promtool reads all of its input again for every one. Counts samples by time."""
    samples: Counter[int] = Counter()
    entries = [entry for entry in recorded.entries.values() if entry.end]
    with progress.bar("Writing", len(entries), shown, "communities") as bar:
        for entry in entries:
            for track in _tracks(path, entry, recorded.dimensions):
                for block, states in groupby(_lines(track, limit), lambda state: state[0] // BLOCK):
                    with (texts / str(block)).open("ab") as text:
                        for at, lines in states:
                            text.write("".join(lines).encode())
                            samples[at] += len(lines)
            bar.update()
    return samples


def _pack(promtool: str, file: Path, out: str) -> None:
    with file.open("ab") as text:
        text.write(b"# EOF\n")
    command = [promtool, "tsdb", "create-blocks-from", f"--max-block-duration={BLOCK}s", "openmetrics", str(file), out]
    if (done := subprocess.run(command, capture_output=True, text=True, errors="replace")).returncode:
        raise ValuescopeError(f"promtool failed: {done.stderr.strip()[-300:]}")
    file.unlink()


def _lines(track: Track, limit: int) -> Iterator[tuple[int, list[str]]]:
    """A series that ends gets one NaN, as a block made from text can hold no staleness marker."""
    before: dict[str, float] = {}
    for at, samples in track:
        if at > limit:
            return
        state = {metrics.series_of(name, labels | TARGET): float(value) for name, labels, value in samples}
        ended = dict.fromkeys(before.keys() - state.keys(), "NaN")
        if lines := [f"{series} {value} {at}\n" for series, value in {**state, **ended}.items()]:
            yield at, lines
        before = state


def _tracks(path: Path, entry: Entry, dimensions: list[Dimension]) -> Iterator[Track]:
    first = min((day for day, _, _ in entry.counted), default=entry.end // DAY) * DAY
    days, hours = ([*range(first + step, entry.end, step), entry.end] for step in (DAY, HOUR))
    counts = _counts(entry, days)
    yield _status(entry, counts)
    yield _alerts(entry, days)
    present = [("live", {"community": entry.name}, 0)]  # hourly, so that a short period still lists the community
    yield ((at, present) for at in hours if at >= days[0])
    table = pl.scan_parquet(path, glob=False).filter(community=entry.name).collect()
    for series in (PREDICTED, VOTED):
        for span in SPANS:
            rows = table.filter(series=series, window=span).sort("end", maintain_order=True)
            windows = _windows(entry, rows, series, span, hours if span == "hour" else days, dimensions)
            yield ((at, metrics.window_samples(w, dimensions, counts.get(at, {})) if w else ()) for at, w in windows)


def _counts(entry: Entry, times: list[int]) -> dict[int, dict[str, int]]:
    by_time = defaultdict(list)
    for day, outcome, count in entry.counted:
        by_time[min((day + 1) * DAY, entry.end)].append({outcome: count})
    total, found = Counter({outcome: 0 for _, outcome, _ in entry.counted}), {}
    for at in times:
        for more in by_time[at]:
            total.update(more)
        found[at] = dict(total)
    return found


def _status(entry: Entry, counts: dict[int, dict[str, int]]) -> Track:
    for at, so_far in counts.items():
        learning = next((needed for since, needed in reversed(entry.learning) if since <= at), entry.learning[0][1])
        yield at, metrics.status_samples(entry.name, at, so_far, learning, entry.notes)


def _alerts(entry: Entry, times: list[int]) -> Track:
    """An incident that the replay's last votes opened is dated after its end, and counts from the end."""
    changes = {min(at, entry.end) for each in entry.incidents for at in (each.fired_at, each.ended_at) if at}
    for at in sorted({*times, *changes}):
        last = at == entry.end
        fired = [each for each in entry.incidents if each.fired_at <= at or last]
        still_open = [each for each in fired if each.ended_at is None or (each.ended_at > at and not last)]
        yield at, metrics.alert_samples(entry.name, fired, still_open)


def _windows(
    entry: Entry, rows: pl.DataFrame, series: str, span: str, times: list[int], dimensions: list[Dimension]
) -> Iterator[tuple[int, metrics.Columns | None]]:
    """A replay records no windows on a day without comments, so the last week and 28 days stand until they pass."""
    ends = rows["end"].gather_every(len(dimensions) * BINS).dt.epoch("s").to_list()
    empty = tabulate([Window(entry.name, series, span, 0, 0, Sums.zero(len(dimensions)))], dimensions)
    nothing = next(metrics.windows_of(empty, dimensions))
    windows = enumerate(
        window for part in rows.iter_slices(len(empty) * 256) for window in metrics.windows_of(part, dimensions)
    )
    held, window = -1, nothing
    for at in times:
        until = at - VOTE_DELAY if series == VOTED and at < entry.end else at
        latest = bisect_right(ends, until) - 1
        while held < latest:
            held, window = next(windows)
        if latest >= 0 and until - ends[latest] <= max(SPANS[span] - DAY, 0):
            yield at, window
        elif span == "hour" and at < entry.end:  # too thin to have been recorded, which need not mean empty
            yield at, None
        else:
            yield at, nothing
