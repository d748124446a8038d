"""The one-process driver: files to report."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from valuescope.config import Config
from valuescope.errors import ValuescopeError
from valuescope.events import community_key
from valuescope.files import replacing
from valuescope.norms import table
from valuescope.norms.alerts.incident import THREAD_BURST
from valuescope.norms.monitor import Monitor
from valuescope.norms.windows import ALL, VOTED
from valuescope.report import page
from valuescope.sources import scored
from valuescope.sources.spool import Spool
from valuescope.stream import inputs
from valuescope.stream.history import History

SUMMARY_FORMAT = 1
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
    header, batches = inputs.scored_history(paths, options)
    with ExitStack() as stack:  # drafts open first, so that a folder we cannot write fails before the long part
        drafts = [stack.enter_context(replacing(out / name)) for name in OUTPUTS] if out else []
        result = _run(header, batches, options.config)
        if drafts:
            report, norms, summary, *line_files = drafts
            report.write_bytes(result.html.encode())
            about = json.dumps({"format": table.FORMAT, "bundle": header.bundle})
            result._norms.sink_parquet(norms, metadata={"valuescope_norms": about})
            summary.write_text(json.dumps(result.summary, indent=2) + "\n")
            for path, records in zip(line_files, (result.alerts, result.notices), strict=True):
                path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return result


def _run(header: scored.Header, batches: inputs.Batches, config: Config) -> Replay:
    spool = Spool()
    tickets = [spool.put(table.tabulate([], header.dimensions))]
    monitor = Monitor(header.dimensions, config.false_alerts_per_year)
    history = History(header.dimensions, config.public_url or OUTPUTS[0], lambda rows: tickets.append(spool.put(rows)))
    skipped, views = header.skipped.by_community(), []
    for comments, clocks in batches:
        monitor.add(comments)
        for clock in clocks:
            monitor.advance(clock, history.record)
            if clock.final:
                key = community_key(clock.community)
                community = monitor.communities.pop(key)
                for note in config.notes:
                    if community_key(note.community) == key:
                        community.note(note.event())
                views.append(history.finish(community, community.counts | skipped.get(key, {})))
    html = page.render(page.data(header.dimensions, views, header.bundle)).decode()
    records = sorted((record for view in views for record in view["alerts"]), key=lambda record: record["fired_at"])
    alerts, notices = ([r for r in records if (r["kind"] == THREAD_BURST) == notice] for notice in (False, True))
    return Replay(_summary(header, views), alerts, notices, html, spool.scan(tickets))


def _summary(header: scored.Header, views: list[dict[str, Any]]) -> dict[str, Any]:
    skipped = header.skipped.by_reason()
    total = sum(view["counts"]["scored"] for view in views)
    return {
        "format": SUMMARY_FORMAT,
        "bundle": header.bundle,
        "comments_read": total + sum(skipped.values()),
        "comments_scored": total,
        "skipped": skipped,
        "bad_lines": header.skipped.bad_lines,
        "communities": {
            view["name"]: {
                "comments_scored": view["counts"]["scored"],
                "comments_with_votes": view["periods"][ALL][VOTED][0]["comments"],
                "sentence": view["periods"][ALL]["sentence"],
                "learning": view["learning"],
                "watch_list": view["watch_list"],
            }
            for view in views
        },
    }
