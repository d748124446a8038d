"""Telling people: through Alertmanager, or without one through an Apprise URL. Neither address is ever logged."""

import asyncio
import logging
import re
import time
from typing import Any

import aiohttp

from valuescope.config import Config
from valuescope.errors import ValuescopeError
from valuescope.events import HOUR
from valuescope.norms.alerts import message
from valuescope.norms.alerts.incident import FIRING, NEW_NORMAL, RESOLVED, Incident

EXPIRES_AFTER = 6 * HOUR  # so that a worker's restart resolves nothing
TIMEOUT = 10
MAX_QUOTED = 120
_ENDINGS = {FIRING: "", RESOLVED: "Resolved: ", NEW_NORMAL: "Now the new normal: "}


class Undelivered(Exception):
    """Its message is safe to log."""


def plain(text: str) -> str:
    """Text that no chat service reads as a mention, a link, an emoji code or markup."""
    text = re.sub(r"[^\w ,;!?'’\"%$+./-]|_", " ", text)  # noqa: RUF001
    text = re.sub(r"(?<=\w)[./](?=\w)", r"\g<0> ", text)
    return " ".join(text.split())[:MAX_QUOTED].lstrip("-+ ")


def annotations(incident: Incident, page: str) -> dict[str, str]:
    record = message.record(incident, page, plain)
    evidence = record["evidence"]
    lines = [
        "{}: {current}, usually {baseline}".format(", ".join(filter(None, [c["dimension"], c["measure"]])), **c)
        for c in evidence["changes"][:6]
    ]
    lines.append(f"Based on {evidence['sample_size']:,} comments.")
    lines += [f"Thread: {t['title'] or plain(t['id'])} {t['url'] or ''}".strip() for t in evidence["threads"]]
    lines += [f"Comment: {comment['url']}" for comment in evidence["comments"] if comment["url"]]
    lines.append(f"What to do: {record['runbook']}")
    return {
        "summary": record["summary"],
        "description": "\n".join(lines),
        "runbook_url": record["runbook"],
        "dimensions": ", ".join(record["dimensions"]),
        "started_at": record["started_at"],
        **{key: str(evidence[key]) for key in ("baseline", "current", "sample_size")},
    }


class Alertmanager:
    repeat_every: float = 60  # it forgets its alerts when it restarts

    def __init__(self, url: str, page: str) -> None:
        self._url, self._page = url.rstrip("/") + "/api/v2/alerts", page

    async def send(self, incident: Incident) -> None:
        try:
            async with aiohttp.request(
                "POST", self._url, json=[self._alert(incident)], timeout=aiohttp.ClientTimeout(TIMEOUT)
            ) as response:
                if response.status != 200:
                    raise Undelivered(f"Alertmanager answered {response.status}")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Undelivered(f"Alertmanager cannot be reached ({type(error).__name__})") from None

    def _alert(self, incident: Incident) -> dict[str, Any]:
        now = int(time.time())
        return {
            # Labels are an alert's identity, so the dimensions, which can grow, are not among them.
            "labels": {
                "alertname": incident.kind,
                "community": incident.community.lower(),
                "severity": message.SEVERITY[incident.kind],
                "incident": incident.id,
            },
            "annotations": annotations(incident, self._page),
            "startsAt": message.iso(min(incident.fired_at, now)),
            "endsAt": message.iso(now + EXPIRES_AFTER * (incident.status == FIRING)),
            "generatorURL": self._page,
        }


class Notifier:
    repeat_every = float("inf")

    def __init__(self, url: str, page: str) -> None:
        import apprise

        logging.getLogger("apprise").disabled = True  # its warnings quote the URL
        self._apprise, self._page = apprise.Apprise(), page
        if not self._apprise.add(url):
            raise ValuescopeError("notify_url is not a URL that Apprise knows")

    async def send(self, incident: Incident) -> None:
        text = annotations(incident, self._page)
        title = _ENDINGS[incident.status] + text["summary"]
        if not await asyncio.to_thread(self._apprise.notify, text["description"], title, body_format="text"):
            raise Undelivered("the service at notify_url did not take the message")


Channel = Alertmanager | Notifier


def open_channel(config: Config, page: str) -> Channel | None:
    if config.alertmanager_url:
        return Alertmanager(config.alertmanager_url, page)
    return Notifier(config.notify_url, page) if config.notify_url else None
