"""The one-process driver: files to report."""

import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from valuescope.config import Config
from valuescope.errors import ValuescopeError
from valuescope.events import Dimension, community_key
from valuescope.files import replacing
from valuescope.norms import distilled, table, words
from valuescope.norms.alerts.incident import THREAD_BURST
from valuescope.norms.alerts.message import iso
from valuescope.norms.windows import ALL, VOTED, Window
from valuescope.report import page, view
from valuescope.sources import scored
from valuescope.sources.spool import Spool
from valuescope.stream import inputs
from valuescope.stream.history import History
from valuescope.stream.journal import Journal
from valuescope.stream.quotes import Cited, Examples

log = logging.getLogger(__name__)
SUMMARY_FORMAT = 1
WINDOWS_PER_BATCH = 256
OUTPUTS = ("report.html", "norms.parquet", "summary.json", "alerts.jsonl", "notices.jsonl")


@dataclass
class Replay:
    """What the output files hold, under their names; `html` is the report."""

    summary: dict[str, Any]
    alerts: list[dict[str, Any]]
    notices: list[dict[str, Any]]
    html: str
    _norms: pl.LazyFrame

    @cached_property
    def norms(self) -> pl.DataFrame:
        return self._norms.collect()

    def __repr__(self) -> str:
        return f"<Replay of {self.summary['comments_scored']:,} scored comments>"


def replay_files(paths: Sequence[Path], out: Path | None, options: inputs.Options) -> Replay:
    if out and out.exists() and not out.is_dir():
        raise ValuescopeError(f"{out} is a file; the output needs a folder")
    if out and {path.resolve() for path in paths} & {(out / name).resolve() for name in OUTPUTS}:
        raise ValuescopeError(f"writing to {out} would replace one of the inputs; choose another folder")
    rewritten = _read_distilled(out / distilled.FILE) if out else None
    header, batches = inputs.scored_history(paths, options, extras=("text",))
    if rewritten and rewritten.bundle != header.bundle:
        log.warning("Leaving out %s: it was made with another bundle", distilled.FILE)
        rewritten = None
    journal = Journal.new(header.dimensions, header.skipped.by_day)
    with ExitStack() as stack:  # drafts open first, so that a folder we cannot write fails before the long part
        drafts = [stack.enter_context(replacing(out / name)) for name in OUTPUTS] if out else []
        result = _run(header, batches, options.config, journal, rewritten.curves if rewritten else [])
        if drafts:
            report, norms, summary, *line_files = drafts
            report.write_bytes(result.html.encode())
            about = json.dumps({"format": table.FORMAT, "bundle": header.bundle})
            result._norms.sink_parquet(norms, metadata={"valuescope_norms": about} | journal.metadata())
            summary.write_text(json.dumps(result.summary, indent=2) + "\n")
            for path, records in zip(line_files, (result.alerts, result.notices), strict=True):
                path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return result


def _read_distilled(path: Path) -> distilled.Distilled | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=distilled.Distilled) if path.exists() else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValuescopeError(
            f"{path} is not what `study curves` writes ({error}); write it again or remove it"
        ) from error


class _Norms:
    """The recorded windows, measured in batches and parked on disk."""

    def __init__(self, dimensions: Sequence[Dimension]) -> None:
        self._dimensions, self._spool = dimensions, Spool()
        self._tickets = [self._spool.put(table.tabulate([], dimensions))]
        self._waiting: list[Window] = []

    def record(self, window: Window) -> None:
        self._waiting.append(window)
        if len(self._waiting) >= WINDOWS_PER_BATCH:
            self._measure()

    def scan(self) -> pl.LazyFrame:
        self._measure()
        return self._spool.scan(self._tickets)

    def _measure(self) -> None:
        measured, self._waiting = table.tabulate(self._waiting, self._dimensions), []
        self._tickets.append(self._spool.put(measured.filter(pl.col("comments") > 0)))


def _run(
    header: scored.Header, batches: inputs.Batches, config: Config, journal: Journal, rewritten: list[distilled.Curve]
) -> Replay:
    history, norms = History(header.dimensions, config.false_alerts_per_year), _Norms(header.dimensions)
    examples, report = Examples(header.dimensions), page.Report()
    cited: dict[str, Cited] = defaultdict(Cited)
    skipped, communities, records = header.skipped.by_community(), {}, []
    for comments, clocks in batches:
        examples.offer(comments)
        history.add(comments)
        for clock in clocks:
            key, community = community_key(clock.community), history.community(clock.community)
            history.advance(clock, journal.recorder(community, norms.record))
            cited[key].follow(community, comments)
            if clock.final:
                for window in community.unrecorded():
                    norms.record(window)
                for note in config.notes:
                    if community_key(note.community) == key:
                        community.note(note.event())
                journal.finish(community)
                community.counts |= skipped.get(key, {})
                detail = view.detail(community, history.timeline(key), config.public_url or OUTPUTS[0])
                detail["examples"], detail["cited"] = examples.of(community.name), cited.pop(key).texts
                detail["distilled"] = [curve for curve in rewritten if community_key(curve.community) == key]
                report.add(view.headline(community, view.verdict_of(detail["periods"][ALL])), detail)
                communities[community.name] = _about(detail)
                records += detail["alerts"]
                history.forget(key)
                examples.forget(key)
    html = page.render(page.data(header.dimensions, report.headlines, header.bundle)).decode()
    records.sort(key=lambda record: record["fired_at"])
    alerts, notices = ([r for r in records if (r["kind"] == THREAD_BURST) == notice] for notice in (False, True))
    return Replay(_summary(header, communities), alerts, notices, html, norms.scan())


def _about(detail: view.Plain) -> dict[str, Any]:
    counts, period = detail["counts"], detail["periods"][ALL]
    return {
        "comments_scored": counts["scored"],
        "comments_with_votes": period[VOTED][0]["comments"],
        "comments_not_english": counts.get("not_english", 0),
        "share_not_english": round(words.share_not_english(counts), 4),
        "unvoted_periods": [each | {k: iso(each[k]) for k in ("start", "end")} for each in detail["unvoted"]],
        "sentence": period["sentence"],
        "caveats": detail["caveats"],
        "learning": words.learning(detail["days_to_learn"]),
        "watch_list": detail["watch_list"],
    }


def _summary(header: scored.Header, communities: dict[str, dict[str, Any]]) -> dict[str, Any]:
    skipped = header.skipped.by_reason()
    total = sum(each["comments_scored"] for each in communities.values())
    return {
        "format": SUMMARY_FORMAT,
        "bundle": header.bundle,
        "comments_read": total + sum(skipped.values()),
        "comments_scored": total,
        "comments_not_english": sum(each["comments_not_english"] for each in communities.values()),
        "skipped": skipped,
        "bad_lines": header.skipped.bad_lines,
        "communities": communities,
    }
