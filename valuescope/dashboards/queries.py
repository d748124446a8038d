"""PromQL that reads live series and backfilled history as one.

Prometheus looks back five minutes, and history has a sample a day. So history is read with `last_over_time`, where a
NaN marks the end of a series, and only for as long as no worker reports on the community.
"""

import json
from dataclasses import dataclass, replace

from valuescope.norms.alerts.incident import BEHAVIOR
from valuescope.norms.alerts.signals import LEAST_COMMENTS
from valuescope.norms.windows import PREDICTED, VOTED
from valuescope.stream.metrics import BACKFILLED, NAMES

NO_BACKTICK = "[^`]*"  # the names that can stand in `one_of`


def one_of(variable: str) -> str:
    """Grafana escapes a regular expression, and between backticks PromQL gives no meaning to quotes or escapes."""
    return f"community=~`${{{variable}:regex}}`"


@dataclass(frozen=True)
class Scope:
    """Some communities, as of the last sample that is at most `reach` or a day old."""

    communities: str = 'community!=""'
    reach: str = "$__range"

    @property
    def over_time(self) -> "Scope":
        return replace(self, reach="$__interval")

    def select(self, name: str, *more: str, **labels: str) -> str:
        matchers = [self.communities, *(f"{key}={json.dumps(text)}" for key, text in labels.items()), *more]
        return f"{NAMES[name]}{{{', '.join(matchers)}}}"

    def value(self, name: str, by: str = "community", **labels: str) -> str:
        live, past = (self.select(name, f'instance{sign}"{BACKFILLED}"', **labels) for sign in ("!=", "="))
        reporting = self.select("live", f'instance!="{BACKFILLED}"')
        history = f"(last_over_time({past}[1d]) or last_over_time({past}[{self.reach}])) > -Inf"
        return f"max by ({by}) ({live} or ({history} unless on (community) {reporting}))"

    def ever(self, name: str, by: str) -> str:
        """Also what came and went within the reach."""
        return f"max by ({by}) (max_over_time({self.select(name)}[{self.reach}]) > 0) or {self.value(name, by)}"

    def state(self, kind: str) -> str:
        """2 while an alert is open; else 1 with too little history, 3 in a week too quiet to judge, or 0."""
        firing, learning = (self.value(name, kind=kind) for name in ("alert_firing", "alert_learning_days"))
        week = self.value("window_comments", series=PREDICTED if kind == BEHAVIOR else VOTED, window="week")
        return f"2 * ({firing} > 0) or sgn({learning} > 0) or 3 * ({week} < bool {7 * LEAST_COMMENTS})"

    def weekly(self, name: str, *outcomes: str) -> str:
        matchers = [f'outcome=~"{"|".join(outcomes)}"'] if outcomes else []
        return f"sum by (community) (increase({self.select(name, *matchers)}[7d]))"


def labelled(query: str, label: str, text: str, source: str, pattern: str) -> str:
    """Sets `label` to `text`, in which $1 is what `pattern` caught, where all of `source` matches."""
    return f"label_replace({query}, {', '.join(map(json.dumps, (label, text, source, pattern)))})"


def as_text(query: str, label: str) -> str:
    """An annotation's text is HTML and its tags are not, so `label` becomes `tag` if it could be markup, or `words`."""
    return labelled(labelled(query, "words", "$1", label, "([^<&]*)"), "tag", "$1", label, "(?s)(.*[<&].*)")
