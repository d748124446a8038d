"""The demo: simulated communities through the real Scorer and Monitor, with the page and `/metrics` served live."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from valuescope.norms.windows import ALL
from valuescope.report import view
from valuescope.sources import simulated
from valuescope.stream import inputs, metrics, server, site
from valuescope.stream.history import History
from valuescope.stream.quotes import Cited, Examples


class Demo:
    _overview: view.Plain

    def __init__(self, options: inputs.Options) -> None:
        self._scorer, self._public_url = inputs.open_scorer(options), options.config.public_url
        self._history = History(self._scorer.bundle.dimensions)
        self._examples = Examples(self._history.dimensions)
        self._cited: dict[str, Cited] = defaultdict(Cited)
        self._publish()

    @contextmanager
    def serving(self, host: str, port: int) -> Iterator[str]:
        page = site.routes(self._scorer, lambda: self._overview, lambda key: self._details.get(key))
        routes = page | {"/metrics": (server.METRICS, lambda: self._metrics)}
        with server.serving(host, port, routes, self._public_url) as address:
            yield address

    def play(self, end: int | None = None) -> None:
        for comments, clocks in simulated.play(end or int(time.time())):
            scored = self._scorer.score(comments).with_columns(comments["text"])
            self._examples.offer(scored)
            self._history.add(scored)
            for clock in clocks:
                self._history.advance(clock)
                self._cited[clock.community].follow(self._history.community(clock.community), scored)
            self._publish()
        self._overview = self._overview | {"playing": False}

    def _publish(self) -> None:
        """The server's threads read only these three values, never the Monitor."""
        communities, headlines = self._history.communities, []
        details: dict[str, view.Plain] = {}
        for key, community in communities.items():
            quotes = {"examples": self._examples.of(key), "cited": dict(self._cited[key].texts)}
            details[key] = view.detail(community, self._history.timeline(key)) | quotes
            headlines.append(view.headline(community, view.verdict_of(details[key]["periods"][ALL])))
        self._details = details
        self._metrics = metrics.join([metrics.render(community) for community in communities.values()])
        self._overview = {"headlines": headlines, "simulated": True, "playing": True}
