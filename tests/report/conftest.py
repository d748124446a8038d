import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.services import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive these tests
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"), args=QUIET)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialog, a breach of the page's policy or a request to elsewhere."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "http://127.0.0.1:")) or problems.append(r.url))
    yield page
    page.close()
    assert problems == []
