"""The demo: simulated communities through the real Scorer and Monitor, with the page and `/metrics` served live."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from valuescope.norms.monitor import Monitor
from valuescope.report import page
from valuescope.sources import simulated
from valuescope.stream import inputs, metrics, server
from valuescope.stream.history import History


class Demo:
    def __init__(self, options: inputs.Options) -> None:
        self._scorer = inputs.open_scorer(options)
        self._monitor = Monitor(self._scorer.bundle.dimensions)
        self._history = History(self._monitor.dimensions, page="")
        self._publish(playing=True)

    @contextmanager
    def serving(self, host: str, port: int) -> Iterator[str]:
        routes: dict[str, server.Route] = {
            "/": (server.HTML, lambda: page.render(self._data)),
            "/data.json": ("application/json", lambda: self._data),
            "/metrics": (server.METRICS, lambda: self._metrics),
        }
        with server.serving(host, port, routes) as address:
            yield address

    def play(self) -> None:
        for comments, clocks in simulated.play(int(time.time())):
            self._monitor.add(self._scorer.score(comments))
            for clock in clocks:
                self._monitor.advance(clock, self._history.record)
            self._publish(playing=True)
        self._publish(playing=False)

    def _publish(self, playing: bool) -> None:
        """The server's threads read only these two values, never the Monitor."""
        dimensions, communities = self._monitor.dimensions, self._monitor.communities.values()
        views = [self._history.view(community, community.counts) for community in communities]
        self._metrics = metrics.join([metrics.render(community) for community in communities])
        self._data = page.data(dimensions, views, self._scorer.bundle.id, simulated=True, playing=playing)
