import shutil
import subprocess
import time

import safetensors.numpy

from tests.support import chaos, services
from tests.support.data import record, write
from tests.support.reddit import Reddit
from tests.support.services import scrape, total, until
from valuescope.events import DAY
from valuescope.models.bundle import NORMNESS, SHIPPED


def test_crashes_and_a_full_disk_change_nothing(tmp_path):
    chaos.watch_run(tmp_path, seed=0)


def test_standard_input_alerts_once_across_a_kill_and_takes_a_moderators_word(tmp_path):
    first, _ = chaos.messages(seed=1)
    (tmp_path / "events").write_bytes(b"\n".join([b"not json", *first]))
    state = "--state", tmp_path / "state"
    with services.inbox() as (inbox, posts):
        config = "--config", services.settings_file(tmp_path / "settings.toml", notify_url=f"json://{inbox}/x")
        expected = chaos.undisturbed(first)
        for again in (False, True):
            with (
                (tmp_path / "events").open("rb") as events,
                services.service(tmp_path, "watch", "-", *state, *config, stdin=events) as (_, port),
            ):
                until(lambda: posts["x"] and chaos.same(chaos.results(scrape(port)), expected))
                time.sleep(2)
                if again:
                    second = subprocess.run(
                        [*services.VALUESCOPE, "watch", "-", *state], capture_output=True, text=True
                    )
                    assert "another process is using it" in second.stderr
                    services.valuescope("accept", "kites", "crystallization_drop", *state)
                    until(lambda: len(posts["x"]) > 1)
    assert [post["title"][:19] for post in posts["x"]] == ["Votes in r/Kites ha", "Now the new normal:"]


def test_a_seed_counts_once_and_another_bundle_starts_a_baseline_of_its_own(tmp_path):
    reddit, now = Reddit(), time.time()
    comments = [reddit.comment("Kites", now - 20 * DAY + i * 2400, votes=i % 9) for i in range(700)]
    del reddit.listed[:500]  # the dump and the listing share a hundred
    dump = write(tmp_path / "dump", [record(**comment) for comment in comments[:600]])
    other = shutil.copytree(SHIPPED, tmp_path / "bundle")
    head = safetensors.numpy.load_file(other / NORMNESS)
    safetensors.numpy.save_file(head | {"bias": head["bias"] - 1}, other / NORMNESS)

    with reddit.serving() as settings:
        config = services.settings_file(tmp_path / "settings.toml", **settings, state=str(tmp_path / "state"))
        for more, scored, learning in (
            (["--seed", dump], 700, 0),
            (["--bundle", other], 0, 14),
            (["--seed", dump], 700, 0),
        ):
            with services.service(tmp_path, "watch", "kites", "--config", config, *more) as (_, port):
                samples = until(lambda: total(found := scrape(port), "valuescope_live") and found)
            assert total(samples, "valuescope_comments_total", outcome="scored") == scored
            assert total(samples, "valuescope_alert_learning_days", kind="behavior_shift") == learning
            assert total(samples, "valuescope_alerts_total") == 0
