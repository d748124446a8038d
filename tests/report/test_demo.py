from playwright.sync_api import expect

from tests.support import services
from valuescope.stream.demo import Demo
from valuescope.stream.inputs import Options


def test_the_demo_fills_an_open_page_with_just_what_it_plants(page):
    demo = Demo(Options())
    with demo.serving("127.0.0.1", 0) as address:
        page.goto(address)
        expect(page.locator("#banner")).to_contain_text("Playing")
        demo.play()
        expect(page.locator("#banner")).not_to_contain_text("Playing")
        expect(page.locator("#banner")).to_contain_text("Simulated data")
        expect(page.locator("#state")).to_have_text("3 communities, 1 open alert")

        samples = services.scrape(address.rpartition(":")[2])
        divided = {"community": "simulated-cyclists", "kind": "crystallization_drop"}
        rude = {"community": "simulated-gardeners", "kind": "behavior_shift"}
        assert [services.total(samples, "valuescope_alerts_total", **each) for each in (divided, rude, {})] == [1, 1, 2]
        assert services.total(samples, "valuescope_alert_firing", **divided) == 1

        page.get_by_role("link", name="Votes in simulated-cyclists have been more divided").click()
        expect(page.locator("#sentence")).to_contain_text("humorous rather than serious")
        expect(page.locator("#badges")).to_contain_text("Agreement falling")
        expect(page.locator(".alert blockquote")).to_have_count(5)
        page.get_by_role("link", name="What to do").click()
        expect(page.locator("#runbook-crystallization_drop")).to_be_in_viewport()
        page.get_by_role("link", name="Compare before and after").click()
        expect(page.locator("#change-sentence")).to_contain_text("simulated-cyclists, votes were more divided.")

        page.goto(f"{address}/#community=simulated-clockmakers")
        page.get_by_text("How good that prediction is here").click()
        expect(page.locator("#learning canvas")).to_be_visible()
        page.fill("#draft-text", "lol my clock has filed for divorce 😂")
        page.get_by_role("button", name="See where it falls").click()
        expect(page.locator("#draft-result")).to_contain_text("Humor: joking ▼ does worse than usual")
        assert "divorce" not in page.url
        page.get_by_role("button", name="Clear").click()
        expect(page.locator("#draft-result")).to_be_empty()
