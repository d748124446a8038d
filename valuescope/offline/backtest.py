"""What would have fired on a community's history, how often alerts are false, and how fast real ones come."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from valuescope.events import DAY, HOUR, Dimension
from valuescope.norms.alerts.watch import Watch
from valuescope.norms.day import Day
from valuescope.offline import peers, plants, trials

SAME_INCIDENT = 7  # days within which a peer's alarms count as one alert


@dataclass(frozen=True)
class Plan:
    false_alerts: float = 1.0
    shuffles: int = 10
    plantings: int = 10  # in each shuffle
    seed: int = 0

    @property
    def passes(self) -> int:
        return 1 + 2 * self.shuffles


def backtest(
    community: str,
    days: Sequence[Day],
    dimensions: list[Dimension],
    plan: Plan,
    progress: Callable[[int], object] = int,
) -> tuple[trials.Run, list[dict[str, Any]]]:
    """The run in real order, and a row of results for our detector and for each peer at two settings."""
    random = np.random.default_rng(plan.seed)

    def run(order: Sequence[Day], plantings: int = 0) -> trials.Run:
        result = trials.run(Watch.new(community, dimensions, plan.false_alerts), order, random, plantings)
        progress(1)
        return result

    orders = {
        "days_shuffled": [run(plants.shuffled(days, random), plan.plantings) for _ in range(plan.shuffles)],
        "weeks_shuffled": [run(plants.shuffled(days, random, 7)) for _ in range(plan.shuffles)],
        "real_order": [run(days)],
    }
    planted = [trial for each in orders["days_shuffled"] for trial in each.trials]
    rates = {
        order: _yearly(sum(len(each.alerts) for each in runs), sum(each.judged_days for each in runs))
        for order, runs in orders.items()
    }
    rows = [_row("valuescope", rates, [(trial.what, trial.delay) for trial in planted])]
    if rates["days_shuffled"] is not None:
        views = {order: [_PeerView(each) for each in runs] for order, runs in orders.items()}
        for peer in peers.PEERS:
            matched = _match(peer, views["days_shuffled"], rates["days_shuffled"])
            for label, make in (("default", peer.default), ("at our rate", matched)):
                delays = [found for view in views["days_shuffled"] for found in view.delays(make)]
                rows.append(_row(f"{peer.name}, {label}", {k: _peer_rate(make, v) for k, v in views.items()}, delays))
    return orders["real_order"][0], rows


class _PeerView:
    """A run as the peers see it."""

    def __init__(self, run: trials.Run) -> None:
        self.run = run
        self.means, self.deviations = peers.yardsticks(np.array(run.series))
        self.values = (run.series - self.means) / self.deviations
        self.judged_days = int((~np.isnan(self.values[:, 0])).sum())

    def alerts(self, make: Callable[[], Any]) -> int:
        days = sorted({self.run.numbers[i] for series in self.values.T for i in peers.alarms(make(), series)})
        count, quiet_until = 0, 0
        for day in days:
            if day >= quiet_until:
                count, quiet_until = count + 1, day + SAME_INCIDENT
        return count

    def delays(self, make: Callable[[], Any]) -> list[tuple[str, float | None]]:
        found: list[tuple[str, float | None]] = []
        fed: dict[int, tuple[Any, int]] = {}
        for trial in self.run.trials:
            if trial.what not in plants.BURSTS:
                detector, position = fed.get(trial.series) or (make(), 0)
                peers.alarms(detector, self.values[position : trial.position, trial.series])
                fed[trial.series] = detector, trial.position
                week = slice(trial.position, trial.position + trials.HORIZON), trial.series
                alarms = peers.alarms(deepcopy(detector), (trial.values - self.means[week]) / self.deviations[week])
                found.append((trial.what, (alarms[0] + 1) * DAY if alarms else None))
        return found


def _match(peer: peers.Peer, views: list[_PeerView], rate: float) -> Callable[[], Any]:
    """The peer's most sensitive setting that fires no more often than `rate`."""
    low, high = 0.0, 1.0
    for _ in range(8):
        middle = (low + high) / 2
        too_often = (_peer_rate(lambda strict=middle: peer.tuned(strict), views) or 0) > rate  # type: ignore[misc]
        low, high = (middle, high) if too_often else (low, middle)
    return lambda: peer.tuned(high)


def _peer_rate(make: Callable[[], Any], views: list[_PeerView]) -> float | None:
    return _yearly(sum(view.alerts(make) for view in views), sum(view.judged_days for view in views))


def _yearly(alerts: int, days: int) -> float | None:
    return round(365 * alerts / days, 2) if days else None


def _row(detector: str, rates: dict[str, float | None], delays: list[tuple[str, float | None]]) -> dict[str, Any]:
    planted = {}
    for what in (*trials.EXPECTED_KIND, *plants.BURSTS):
        if own := [np.inf if delay is None else delay for kind, delay in delays if kind == what]:
            unit, seconds = ("hours", HOUR) if what in plants.BURSTS else ("days", DAY)
            median = float(np.median(own)) / seconds  # a miss counts as never
            planted[what] = {
                "trials": len(own),
                "found": round(float(np.isfinite(own).mean()), 3),
                f"median_{unit}": round(median, 2) if np.isfinite(median) else None,
            }
    return {"detector": detector, "alerts_a_year": rates, "planted": planted}
