"""An incident in words and links."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from valuescope.events import DAY, HOUR
from valuescope.norms import words
from valuescope.norms.alerts.incident import (
    BEHAVIOR,
    CRYSTALLIZATION,
    FORMAT,
    PREFERENCE,
    THREAD_BURST,
    Incident,
)

SEVERITY = {CRYSTALLIZATION: "page", BEHAVIOR: "warning", PREFERENCE: "warning", THREAD_BURST: "info"}
MOST_NAMED = 3


def record(incident: Incident, page: str, quote: Callable[[str], str] = str) -> dict[str, Any]:
    """A line of `alerts.jsonl`. `page` is the page's address, and `quote` is applied to text that users wrote."""
    evidence, community = incident.evidence, incident.community
    return {
        "format": FORMAT,
        "id": incident.id,
        "community": community,
        "kind": incident.kind,
        "severity": SEVERITY[incident.kind],
        "dimensions": incident.dimensions,
        "status": incident.status,
        "started_at": iso(incident.started_at),
        "fired_at": iso(incident.fired_at),
        "ended_at": incident.ended_at and iso(incident.ended_at),
        "summary": sentence(incident, quote),
        "evidence": {
            "baseline": evidence.changes[0].baseline,
            "current": evidence.changes[0].current,
            "sample_size": evidence.sample_size,
            "changes": [vars(change).copy() for change in evidence.changes],
            "threads": [
                {"id": t.id, "title": t.title and quote(t.title), "url": permalink(community, t.id)}
                for t in evidence.threads
            ],
            "comments": [{"id": c.id, "url": permalink(community, c.thread, c.id)} for c in evidence.comments],
        },
        "runbook": f"{page}#runbook-{incident.kind}",
    }


def sentence(incident: Incident, quote: Callable[[str], str] = str) -> str:
    changes, threads = incident.evidence.changes, incident.evidence.threads
    name = words.label(incident.community)
    name = quote(name) if name == incident.community else name
    how = words.listed([change.words for change in changes[:MOST_NAMED]])
    began = datetime.fromtimestamp(incident.started_at, UTC)
    hour = (
        f"{began:%H:%M} UTC on " if incident.started_at % DAY or incident.fired_at - incident.started_at == HOUR else ""
    )
    since = f"than usual since {hour}{began:%A} {began.day} {began:%B %Y}."
    if incident.kind == THREAD_BURST:
        return f"One thread in {name}, “{quote(threads[0].title or threads[0].id)}”, has been {how} {since}"
    if incident.kind == BEHAVIOR:
        return f"{name} has been {how} {since}"
    if incident.kind == PREFERENCE:
        return f"{name} has been rewarding {how} comments more {since}"
    part = "" if any(change.dimension is None for change in changes) else f"on {how} comments "
    return f"Votes {part}in {name} have been more divided {since}"


def permalink(community: str, thread: str | None, comment: str | None = None) -> str | None:
    """None unless every part has the shape of a Reddit name or id.

    >>> permalink("coys", "pd3n81", "hanv1ab")
    'https://www.reddit.com/r/coys/comments/pd3n81/_/hanv1ab/'
    >>> permalink("coys", "pd3n81", "../x")
    """
    ids = [thread or ""] if comment is None else [thread or "", comment]
    if words.label(community) == community or not all(re.fullmatch("[0-9a-z]{1,13}", each) for each in ids):
        return None
    return f"https://www.reddit.com/r/{community}/comments/{'/_/'.join(ids)}/"


def iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
