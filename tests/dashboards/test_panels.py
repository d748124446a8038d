"""Every query, against a Prometheus that holds a backfilled replay and scrapes a worker."""

import shutil
import time
from contextlib import ExitStack
from functools import partial

import pytest

from tests.dashboards.story import DIVIDED, END, HOSTILE, NOTES, SILENT, TICKED
from tests.dashboards.viewer import POINTS, View, transforming
from tests.support import services
from tests.support.data import START
from tests.support.reddit import Reddit
from tests.support.services import until
from valuescope.events import DAY, HOUR
from valuescope.stream import metrics, server

YEAR = 365 * DAY
JOKES = "r/Kites rewards comments that are humorous rather than serious."
HUMOR = ["grave", "serious", "even-toned", "playful", "joking"]


@pytest.fixture(scope="module")
def view(replayed, kafka, tmp_path_factory):
    """Live are r/Boats, from a local Reddit through Kafka, and the story's Kites as they stood on day 35."""
    folder = tmp_path_factory.mktemp("panels")
    shutil.copytree(replayed.folder / "blocks", folder / "tsdb")
    reddit, text = Reddit(["Boats"]), metrics.join([metrics.render(replayed.monitored("Kites", START + 35 * DAY))])
    for age in range(30):
        reddit.comment("Boats", time.time() - 2 * HOUR - age)
    with ExitStack() as stack:
        address = stack.enter_context(server.serving("127.0.0.1", 0, {"/metrics": (server.METRICS, lambda: text)}))
        settings = stack.enter_context(reddit.serving()) | {
            "notify_url": f"json://{stack.enter_context(services.inbox())[0]}"
        }
        config = services.settings_file(folder / "settings.toml", **settings)
        _, worker = stack.enter_context(
            services.worker(folder, kafka.address, "panels", "--partitions", 1, "--config", config)
        )
        own = "--broker", kafka.address, "--prefix", "panels", "--config", config, "--state", folder / "state"
        _, ingest = stack.enter_context(services.service(folder, "ingest", "--reddit", "boats", *own))
        query = stack.enter_context(services.prometheus(folder, [worker, ingest, address.rpartition(":")[2]]))
        until(
            lambda: (
                query("increase(valuescope_worker_latency_seconds_count[1m]) > 0")
                and query('count_over_time(valuescope_live{community=~"(?i)boats"}[1m]) > 3')
            )
        )
        yield partial(View, query, stack.enter_context(transforming()))


def filled(panels):
    assert [title for title, shown in panels.items() if not shown] == []
    return panels


def recently():
    return time.time() - 300, time.time()


def test_a_communitys_history_reads_as_it_happened(view):
    panels = filled(view("community", START, END, ["Kites"]).panels())
    assert panels["What it rewards"] == {"In short": [JOKES]}
    assert [panels[title] for title in ("Writing", "Rewards", "Agreement")] == ["steady", "steady", "has fallen"]
    words = panels["Each scale in words"]
    favoured = dict(zip(words["Scale"], words["Votes favour"], strict=True))
    assert favoured.pop("serious ↔ humorous") == "humorous rather than serious"
    assert list(favoured.values()) == ["no clear preference"] * 5

    for title in ("serious ↔ humorous", "As voted, a day later", "As predicted, at once"):
        levels, *curves = panels[title].values()
        assert levels == HUMOR
        assert all(None not in curve for curve in curves)
        assert curves[0][0] < 0 < curves[0][-1]
    assert list(panels["As voted, a day later"]) == ["Level", "Baseline: last 28 days", "This week"]
    alerts = panels["Alerts in this period"]
    assert sorted(zip(alerts["Began"], alerts["State"], strict=True)) == [
        ("2022-02-07 00:00:00", "over"),
        ("2022-03-23 00:00:00", "going on"),
    ]
    assert alerts["Evidence"] == ["open"] * 2

    assert set(panels["How members write"]) == {"Week", "Week: at least", "Week: at most", "Day"}
    assert len(panels["How members write"]["Week"]) > 0.97 * POINTS
    assert {"grave", "joking"} < set(panels["How each end fares"])
    assert list(panels["Reward at each level (NI)"]) == list(panels["Agreement at each level (CR)"]) == HUMOR
    assert min(panels["How much votes agree"]["Week"]) < 0.6 < 0.9 < max(panels["How much votes agree"]["Week"])
    assert panels["Share of comments removed"]["Removed"][20:120] == pytest.approx([0.2] * 100, abs=0.02)
    assert panels["Share of comments not in English"]["Not in English"][20:120] == pytest.approx([0.05] * 100, abs=0.02)
    deeper = panels["Best-rewarded place (PMR), and reward against punishment (PRD)"]
    assert sorted(deeper["PMR, 28 days"]) == ["0.9: second end", *["no clear peak"] * 5]


@pytest.mark.parametrize(
    ("start", "end", "agreement"),
    [
        (START + 8 * DAY + 7 * HOUR, START + 8 * DAY + 8 * HOUR, "too little history"),
        (START + 35 * DAY + 7 * HOUR, START + 35 * DAY + 7 * HOUR + 600, "has fallen"),
        (START + (SILENT + 1) * DAY + HOUR, START + (SILENT + 1) * DAY + 5 * HOUR, "steady"),
        (START - 2 * YEAR, START + 3 * YEAR, "has fallen"),
    ],
)
def test_history_shows_at_any_zoom(view, start, end, agreement):
    zoomed = view("community", start, end, ["Kites"])
    panels = zoomed.panels()
    assert "Kites" in zoomed.communities()
    assert (panels["What it rewards"], panels["Agreement"]) == ({"In short": [JOKES]}, agreement)
    assert panels["How sure are this week's votes?"]["Comments that are"] == HUMOR
    if agreement != "has fallen":
        assert panels["How sure are this week's votes?"]["Are"][::4] == ["punished", "rewarded"]
    assert len(panels["How members write"]["Week"]) >= min(POINTS, (END - START) // zoomed.step)


def test_annotations_mark_alerts_with_their_evidence_and_keep_notes_as_text(view):
    whole = view("community", START, END + DAY, ["Kites"])
    (text, tags, first, last), _ = whole.annotations("Alerts")
    assert text.startswith("Votes in r/Kites have been more divided than usual since Monday 7 February 2022.")
    assert '<a href="http://127.0.0.1:9464/#community=Kites&alert=crystallization_drop-' in text
    assert '<a href="https://www.reddit.com/r/Kites/comments/' in text
    assert tags == []
    assert DIVIDED[0][0] < (first - START) / DAY < DIVIDED[0][1] < (last - START) / DAY < DIVIDED[0][1] + 10
    assert whole.annotations("Notes") == [
        ("Note New rule", [], NOTES[0].time, NOTES[0].time),
        ("Note ", [NOTES[1].text], NOTES[1].time, NOTES[1].time),
    ]
    assert len(view("community", START - 10 * YEAR, END + DAY, ["Kites"]).annotations("Alerts")) >= 1


def test_a_thin_community_with_a_hostile_name_shows_only_its_own_and_says_that_it_is_thin(view):
    thin = view("community", START, END, [HOSTILE])
    assert sorted(thin.communities()) == ["Kites", HOSTILE]
    panels = thin.panels()
    assert panels["What it rewards"]["In short"] == [
        f"{HOSTILE} has too few comments with mature votes to tell what it prefers."
    ]
    assert panels["Agreement"] == "too little history"
    assert panels["Each scale in words"]["Votes favour"] == ["too few votes to tell"] * 6
    assert panels["How sure are this week's votes?"]["Are"] == ["too few"] * 5
    assert panels["As voted, a day later"]["This week"] == [None] * 5
    assert not panels["Alerts in this period"]


def test_the_overview_and_the_comparison_have_a_row_for_each_community(view):
    panels = view("overview", START, START + 35 * DAY).panels()
    rows = {row[0]: row[1:] for row in zip(*panels["Communities"].values(), strict=True)}
    assert rows["Kites"][:4] == (JOKES, "steady", "steady", "has fallen")
    assert 2700 < int(rows["Kites"][4].replace(",", "")) < 2900
    assert {name: row[-1] for name, row in rows.items()} == {"Kites": "open", HOSTILE: "open", TICKED: " "}
    assert list(panels["Open alerts"]) == ["Began", "What changed", "Measured", "Evidence", "Example"]
    _, alerts, watch_list = view("overview", START, START + 70 * DAY).panels().values()
    assert not alerts
    assert list(zip(*watch_list.values(), strict=True)) == [
        ("Kites", "serious ↔ humorous", "joking", "rewarded, but votes are divided", "open")
    ]

    for chosen, count in ((None, 3), (["Kites", HOSTILE], 2)):
        words, grid, *trends = filled(view("compare", START, END, chosen).panels()).values()
        assert len(words["Community"]) == len(grid["Community"]) == count
        assert list(grid) == ["Community", *HUMOR]
        cells = dict(zip(grid["Community"], grid["joking"], strict=True))
        assert (float(cells["Kites"]) > 0, cells[HOSTILE]) == (True, "too few")
        assert all("Kites" in trend for trend in trends)


def test_live_figures_take_the_place_of_history(view):
    panels = view("overview", START, time.time()).panels()
    rows = dict(zip(panels["Communities"]["Community"], panels["Communities"]["Agreement"], strict=True))
    assert len(panels["Communities"]["Community"]) == 4
    assert (rows["Kites"], rows["Boats"]) == ("has fallen", "too little history")
    assert panels["Open alerts"]["Began"] == ["2022-02-07 00:00:00"]

    live = view("community", *recently(), ["Kites"])
    panels = live.panels()
    assert {title for title, shown in panels.items() if not shown} == {
        "Share of comments removed",  # these stand still, so no comment arrived in the week
        "Share of comments not in English",
    }
    assert panels["What it rewards"] == {"In short": [JOKES]}
    assert (len(live.annotations("Alerts")), len(live.annotations("Notes"))) == (1, 2)
    assert sorted(live.communities()) == ["Boats", "Kites"]
    assert view("community", *recently(), ["Boats"]).panels()["Each scale in words"]["Scale"]
    assert len(filled(view("compare", *recently()).panels())["In words"]["Community"]) == 2


def test_the_pipeline_shows_the_worker_and_its_source(view):
    panels = filled(view("pipeline", *recently()).panels())
    workers = panels["Workers and their devices"]
    assert (workers["Device"], workers["Communities"]) == (["cpu"], ["1"])
    assert list(panels["Lag: messages waiting"]) == ["Scoring", "Monitoring"]
    assert len(panels["Latency: from sending to metrics"]) == len(panels["Trouble in the last hour"]) == 3
    assert list(panels["Gaps: times that comments were missed"]) == [
        "All communities",
        "Communities that cannot be read",
    ]
