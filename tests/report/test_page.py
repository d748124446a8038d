import pytest
from playwright.sync_api import expect, sync_playwright

import valuescope
from tests.support.data import record, simulated_dump, write
from tests.support.services import program
from valuescope.stream.demo import Demo
from valuescope.stream.inputs import Options

HOSTILE = '</script><img src=x onerror="document.title=1"><!-- $data'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=program("chromium", "chromium-browser"), args=QUIET
        ).new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda r: r.url.startswith(("file:", "http://127.0.0.1:")) or problems.append(r.url))
        yield page
        assert problems == []


def test_the_report_shows_each_community_and_treats_names_as_text(page, tmp_path):
    files = [*simulated_dump(tmp_path, 4), write(tmp_path / "hostile", [record(subreddit=HOSTILE)])]
    valuescope.replay(files, tmp_path)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_role("button", name="simulated-cyclists").click()
    expect(page.locator("#sentence")).to_contain_text("humorous rather than serious")
    expect(page.locator("#curves canvas")).to_have_count(6)
    for measure, charts in (("writing", 6), ("reward", 6), ("agreement", 1)):
        page.select_option("#measure", measure)
        expect(page.locator("#trends canvas")).to_have_count(charts)
    page.select_option("#name", HOSTILE)
    expect(page.locator("#sentence")).to_contain_text(f"{HOSTILE} has too few comments")
    assert page.title() == "valuescope"
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_demo_fills_an_open_page_and_says_that_it_is_simulated(page):
    demo = Demo(Options())
    with demo.serving("127.0.0.1", 0) as address:
        page.goto(address)
        expect(page.locator("#banner")).to_contain_text("Playing")
        demo.play()
        expect(page.locator("#banner")).not_to_contain_text("Playing")
        expect(page.locator("#banner")).to_contain_text("Simulated data")
        expect(page.locator("#overview button")).to_have_count(3)
        page.select_option("#name", "simulated-gardeners")
        expect(page.locator("#alerts .alert")).to_contain_text(["Resolved: simulated-gardeners has been"])
        page.get_by_role("button", name="Alert open").click()
        page.get_by_text("Votes in simulated-clockmakers have been more divided").click()
        page.get_by_role("link", name="What to do").click()
        expect(page.locator("#runbook-crystallization_drop")).to_be_in_viewport()
