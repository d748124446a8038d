"""The page: a report's size and speed, its false findings round a date, and a worker's page with 1,000 communities.

python -m benchmarks.page report REPORT.html
python -m benchmarks.page worker
"""

import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.live import mature_community
from tests.report.conftest import QUIET
from tests.support.services import program
from valuescope.models.bundle import Bundle
from valuescope.norms.community import Community
from valuescope.norms.monitor import Monitor
from valuescope.report import page, view
from valuescope.stream import wire
from valuescope.stream.board import Board
from valuescope.stream.partition import Partition
from valuescope.stream.service import new_registry

# With its days shuffled, a community has no lasting change, so whatever is found round the middle day is false.
SHUFFLED = """(rounds) => {
  let seed = 1;
  const random = () => (seed = seed * 48271 % 2147483647);
  const long = data.communities.filter((each) => each.detail.timeline.days.length >= 250 && each.comments > 20000);
  return long.map(({ label, detail }) => {
    let found = 0;
    for (let round = 0; round < rounds; round++) {
      const order = detail.timeline.days.map((_, i) => [random(), i]).sort((a, b) => a[0] - b[0]).map(([, i]) => i);
      const { step, ...lists } = detail.timeline;
      const rows = Object.entries(lists).map(([key, values]) => [key, order.map((i) => values[i])]);
      const timeline = { ...Object.fromEntries(rows), step, days: [...order.keys()] };
      const { results, agreement } = changesBetween(new Stretch(timeline, 0, 28), new Stretch(timeline, 28, 56));
      found += Boolean(agreement || results.some((each) => each.writing || each.reward));
    }
    return [label, found / rounds];
  });
}"""
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def report(path: str) -> None:
    print(f"{Path(path).stat().st_size / 1e6:.2f} MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"), args=QUIET)
        for name in ("overview", "community", "compare", "change"):
            tab = browser.new_page()
            session = tab.context.new_cdp_session(tab)
            session.send("Performance.enable")
            tab.goto(f"{Path(path).resolve().as_uri()}#view={name}")
            wall = tab.evaluate(PAINTED) / 1000
            metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
            print(f"{name}: painted after {wall:.2f} s, and {metrics['ProcessTime']:.2f} s of the tab's CPU")
        for label, share in tab.evaluate(SHUFFLED, 400):
            print(f"{label}: a false finding round {share:.1%} of dates")


def worker() -> None:
    bundle, names = Bundle.load(), [f"name{i:04}" for i in range(1000)]
    state = mature_community(bundle, int(time.time()))
    verdict = view.verdict(wire.unpack(state, Community))
    held = {name: wire.unpack(state.replace(b"name0000", name.encode()), Community) for name in names}
    packed = wire.pack(Partition(Monitor(bundle.dimensions, communities=held), 1))
    del held
    board = Board(bundle.dimensions, 1, 1.0, new_registry())
    board.restore(0, packed)
    started = time.process_time()
    headlines = [verdict | each for each in board.overview()["headlines"]]
    html = page.render(page.data(bundle.dimensions, headlines, bundle.id))
    print(f"the page: {len(html) / 1e6:.2f} MB in {time.process_time() - started:.3f} s of CPU")
    started = time.process_time()
    for name in names[:20]:
        board.detail(name)
    print(f"a community's detail: {(time.process_time() - started) / 20:.3f} s of CPU")


if __name__ == "__main__":
    {"report": report, "worker": worker}[sys.argv[1]](*sys.argv[2:])
