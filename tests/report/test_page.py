import json
import re

import msgspec
import polars as pl
import pytest
from playwright.sync_api import expect

import valuescope
from tests.support.data import DIMENSIONS, START, record, scored, simulated_dump, write
from valuescope.cli.main import main
from valuescope.events import DAY, Clock, Note
from valuescope.models.bundle import Bundle
from valuescope.norms import distilled
from valuescope.report import page as report
from valuescope.report import view
from valuescope.stream.history import History
from valuescope.stream.quotes import Cited, Examples

HOSTILE = '</script><img src=x onerror="alert(1)"><!-- $data &x=#'
CHANGE = START + 30 * DAY


def data_of(html):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A report in which HOSTILE turns rude on day 30, and `__proto__` never changes. All its text is hostile."""
    history, examples, built = History(DIMENSIONS), Examples(DIMENSIONS), report.Report()
    for seed, name in enumerate((HOSTILE, "__proto__")):
        ruder = pl.when(pl.col("created_utc") >= CHANGE, seed == 0).then(0.6).otherwise(1)
        comments = scored(40, 150 - seed, seed, taste=1 - 2 * seed).with_columns(
            community=pl.lit(name),
            title=pl.lit(HOSTILE),
            text=HOSTILE + pl.col("id"),
            politeness=pl.col("politeness") * ruder,
        )
        history.add(comments)
        history.advance(Clock(name, START + 40 * DAY, final=True))
        community, cited = history.community(name), Cited()
        community.note(Note(name, CHANGE, HOSTILE))
        examples.offer(comments)
        cited.follow(community, comments)
        quotes = {"examples": examples.of(name), "cited": cited.texts}
        built.add(
            view.headline(community, view.verdict(community)), view.detail(community, history.timeline(name)) | quotes
        )
    path = tmp_path_factory.mktemp("planted") / "report.html"
    path.write_bytes(report.render(report.data(DIMENSIONS, built.headlines, "test")))
    return path.as_uri()


def test_every_view_fits_a_dark_phone_and_keeps_hostile_text_as_text(page, planted):
    def check():
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("img, script").count() == 2

    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(planted)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 28)"
    expect(page.locator("#communities")).to_contain_text("r/__proto__ rewards comments that are serious rather than")
    check()
    page.locator("#open-alerts a").click()
    expect(page.locator("#sentence")).to_have_text(f"{HOSTILE} rewards comments that are humorous rather than serious.")
    for part in (".alert[open] li", ".alert[open] blockquote", "#examples blockquote"):
        expect(page.locator(part).first).to_contain_text(HOSTILE)
    expect(page.locator("#draft")).to_be_hidden()
    page.locator("#numbers-1 summary").click()
    expect(page.locator("#numbers-1")).to_contain_text("PMR: 0.90")
    check()
    page.get_by_role("link", name="Compare", exact=True).click()
    expect(page.locator("#compared")).to_contain_text(
        f"Humorous does best in {HOSTILE}. Serious does best in r/__proto__."
    )
    lines = page.evaluate(
        "charts[0].data.datasets.filter(set => set.label).map(set => [set.borderDash, set.pointStyle])"
    )
    assert all(first != second for first, second in zip(*lines, strict=True))
    check()
    page.get_by_role("link", name="Before and after", exact=True).click()
    expect(page.locator("#change-sentence")).to_have_text(f"From 7 Feb 2022 in {HOSTILE}, comments were ruder.")
    check()
    page.select_option("#community", "__proto__")
    expect(page.locator("#change-sentence")).to_contain_text("Nothing clearly changed")
    page.fill("#date", "2031-01-01")
    expect(page.locator("#change-note")).to_have_text("r/__proto__ has comments from 8 Jan 2022 to 16 Feb 2022.")


def test_the_keyboard_reaches_each_choice_and_the_address_keeps_it(page, planted):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    page.goto(planted)
    press("Tab", "Tab", "Enter")
    expect(page.locator("#curves canvas")).to_have_count(2)
    press(*["Tab"] * 4, "End", "Tab", "ArrowDown", "ArrowDown")
    expect(page.locator("#period")).to_be_focused()
    press("Tab", "Enter")
    expect(page.locator(".alert table")).to_be_visible()
    page.reload()
    expect(page.locator("#curves h4")).to_have_text(["Humor: serious to humorous"])
    expect(page.locator("#counts")).to_contain_text("10 Feb 2022 to 16 Feb 2022")
    expect(page.locator("#examples blockquote")).to_have_count(6)
    for measure, low, high in (("writing", 0.4, 0.6), ("reward", 0.2, 1.3), ("agreement", 0.6, 1.6)):
        page.select_option("#measure", measure)
        values = page.evaluate("charts.at(-1).data.datasets[0].data")
        assert len(values) == 28 and all(low < value < high for value in values)
    page.goto(f"{planted}#community=elsewhere&period=x")
    expect(page.locator("#banner")).to_have_text("“elsewhere” is not here.")


def test_a_replay_shows_its_caveats_examples_and_distilled_curves_and_no_names(page, tmp_path):
    german = "Das ist nicht mein Drachen, aber ich habe auch einen und er fliegt sehr gut"
    rows = [record(i, subreddit="Drachen", body=f"{german} {i}", score=i % 7) for i in range(60)]
    rows += [record(i, score=1, body=f"Thank you so much, u/flyer and @flyer! &lt;3 {i}") for i in range(60)]
    values = [-0.2, -0.1, 0, 0.1, None]
    curve = distilled.Curve("kites", "humor", list("abcde"), [30] * 5, values, values, values, None, None)
    (tmp_path / distilled.FILE).write_bytes(msgspec.json.encode(distilled.Distilled(1, Bundle.load().id, [curve])))
    replay = valuescope.replay(write(tmp_path / "dump", rows), tmp_path)
    kites, drachen = (replay.summary["communities"][name] for name in ("Kites", "Drachen"))
    day = {"start": "2022-01-08T00:00:00+00:00", "end": "2022-01-09T00:00:00+00:00"}
    assert kites["unvoted_periods"] == [day | {"comments": 60, "comments_with_votes": 0}]
    assert (drachen["comments_not_english"], drachen["share_not_english"], drachen["unvoted_periods"]) == (60, 1, [])
    assert "flyer" not in replay.html

    page.goto(f"{(tmp_path / 'report.html').as_uri()}#community=kites")
    expect(page.locator("#caveats")).to_contain_text("of 8 Jan 2022. Those (60) count for normness only")
    expect(page.locator("#badges")).to_contain_text("Agreement: no recent votes")
    expect(page.locator("#examples")).to_contain_text("Thank you so much, [name] and [name]! <3")
    expect(page.locator("#curves .card", has_text="Humor")).to_contain_text("150 rewrites")
    assert page.evaluate("charts.map(chart => chart.data.datasets[0].data)") == [values]
    page.select_option("#community", "Drachen")
    expect(page.locator("#sentence")).to_have_text("Too much of r/Drachen is not in English to tell what it prefers.")
    expect(page.locator("#caveats")).to_contain_text("60 comments (100.0%)")


def test_distilled_curves_of_another_bundle_are_left_out_and_damaged_ones_refused(tmp_path, caplog):
    dump, file = write(tmp_path / "dump", [record()]), tmp_path / distilled.FILE
    curve = distilled.Curve("kites", "humor", list("abcde"), *[[0] * 5] * 4, None, None)
    file.write_bytes(msgspec.json.encode(distilled.Distilled(1, "other", [curve])))
    assert data_of(valuescope.replay(dump, tmp_path).html)["communities"][0]["detail"]["distilled"] == []
    assert "another bundle" in caplog.text
    file.write_text('{"format": 2}')
    with pytest.raises(valuescope.ValuescopeError, match=r"distilled\.json is not what"):
        valuescope.replay(dump, tmp_path)


def test_scores_give_the_report_of_their_dump_but_for_the_text(tmp_path):
    files = simulated_dump(tmp_path, 1)
    assert main(["score", *map(str, files), "-o", str(tmp_path / "scores.parquet")]) == 0
    direct, again = (data_of(valuescope.replay(each).html) for each in (files, tmp_path / "scores.parquet"))
    for with_text, without in zip(direct["communities"], again["communities"], strict=True):
        assert any(with_text["detail"].pop("examples")) and not any(without["detail"].pop("examples"))
    assert direct == again


def test_a_full_report_keeps_the_detail_of_the_largest(monkeypatch):
    monkeypatch.setattr(report, "MOST_DETAIL", 250)
    built = report.Report()
    for comments in (5, 9, 1, 7):
        built.add({"comments": comments}, {"padding": "x" * 100})
    assert ["detail" in each for each in built.headlines] == [False, True, False, True]
