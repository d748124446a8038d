"""Seeded runs of crashes, whose results have to equal those of an undisturbed run."""

import math
import random
import resource
import subprocess
import time
from contextlib import ExitStack
from functools import cache
from urllib.error import HTTPError

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from tests.support import services
from tests.support.data import START
from tests.support.reddit import Reddit
from tests.support.services import scrape, total, until
from valuescope import schema
from valuescope.config import Config
from valuescope.events import DAY, HOUR, Clock
from valuescope.sources.simulated import PHRASES
from valuescope.stream import inputs
from valuescope.stream.service import Service

TEXTS = [phrase for style in PHRASES.values() for phrase in style]
COMMUNITIES = ("Kites", "Boats", "Clocks")
UNCOMPARED = ("process_", "valuescope_worker", "valuescope_source")


def messages(seed):
    """Thirty days with a drop in Kites from day 20 to 24: shuffled, with repeats, late rows and one from the future.

    In two parts, of which the first ends with the alert open.
    """
    generator, parts, waiting = np.random.default_rng(seed), ([], []), []
    for half in range(60):
        start, comments = START + half * DAY // 2, []
        for name in COMMUNITIES:
            spread = 1.5 if name == "Kites" and 40 <= half < 48 else 0.6
            for at in generator.choice(DAY // 2, 100 if name == "Kites" else 15, replace=False).tolist():
                level, text = generator.normal(1.8, spread), TEXTS[generator.integers(len(TEXTS))]
                comments.append(schema.Comment(f"c{start + at}", name, start + at, f"p{half}x{at % 5}", text=text))
                votes = round(np.sign(level) * np.expm1(abs(level)))
                waiting.append(schema.Reading(comments[-1].id, name, start + at, votes))
        end = start + DAY // 2
        comments += [comments[i] for i in generator.integers(len(comments), size=9)]
        if half > 9:
            comments.append(schema.Comment(f"late{half}", "Kites", start - 5 * DAY, text="Late."))
        comments.append(schema.Comment(f"future{half}", "Kites", 4_000_000_000, text="Early."))
        readings = [each for each in waiting if each.created_utc < end - DAY]
        waiting = waiting[len(readings) :]
        clocks = [Clock(name, end, live=True) for name in COMMUNITIES]
        shuffled = [comments[i] for i in generator.permutation(len(comments))]
        parts[half >= 48].extend(schema.encode(schema.Events(1, shuffled, readings + readings[:5], clocks)))
    return parts


@cache
def scorer():
    return inputs.open_scorer(inputs.Options())


def undisturbed(lines):
    """The metrics of one process that is given each message once."""
    service = Service(scorer(), Config(), lanes=1)
    service.board.restore(0, None)
    for offset, line in enumerate(lines):
        events = schema.decode(line, time.time())
        schema.drop_future(events, time.time())
        service.board.apply(0, service.score(events, 0, offset, time.time()))
    with service.board.refreshing():
        until(lambda: not service.registry.get_sample_value("valuescope_worker_stale_communities"))
    families = text_string_to_metric_families(service.board.exposition().decode())
    return results({(s.name, frozenset(s.labels.items())): s.value for family in families for s in family.samples})


def results(samples):
    """Without what a repeat rightly changes: the counts of repeats and late rows, and the process's own metrics."""
    repeats = {("outcome", outcome) for outcome in ("duplicate", "late", "late_reading")}
    return {key: value for key, value in samples.items() if not key[0].startswith(UNCOMPARED) and not key[1] & repeats}


def same(found, expected):
    close = (math.isclose(found[key], value, rel_tol=1e-9, abs_tol=1e-9) for key, value in expected.items())
    return found.keys() == expected.keys() and all(close)


def feed(command, lines, dice, faults):
    """Send the lines slowly with `faults` on the way. A killed ingester starts again from the first line."""
    when = dict(zip(sorted(dice.sample(range(3, len(lines) - 2), len(faults))), faults, strict=True))
    while True:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0) as ingester:
            try:
                for number, line in enumerate(lines):
                    ingester.stdin.write(line + b"\n")
                    time.sleep(0.08)
                    if fault := when.pop(number, None):
                        fault(ingester)
                ingester.stdin.close()
            except BrokenPipeError:
                continue
            if ingester.wait(120) == 0:
                return


def kafka_run(kafka, folder, seed):
    """Every kind of fault once, in a seeded order. Workers have no disk, so each starts with an empty one."""
    dice, parts, prefix = random.Random(seed), messages(seed), f"chaos{seed}"
    with ExitStack() as stack:
        inbox, posts = stack.enter_context(services.inbox())
        alertmanager = stack.enter_context(services.alertmanager(folder, inbox))
        settings = {"broker": kafka.address, "prefix": prefix, "alertmanager_url": f"http://{alertmanager}"}
        config = "--config", services.settings_file(folder / "settings.toml", **settings)
        workers = [stack.enter_context(services.service(folder, "worker", *config))]

        def join(_=None):
            port = services.free_port()
            command = [*services.VALUESCOPE, "worker", *config, "--port", port]
            workers.append((stack.enter_context(services.running(command, folder / f"worker-{port}.log")), port))

        def kill_worker(_):
            until(lambda: services.get(f"http://127.0.0.1:{workers[-1][1]}/healthz"))
            workers.pop(dice.randrange(len(workers)))[0].kill()
            join()

        def leave(_):
            workers.pop(0)[0].terminate()
            if not workers:
                join()

        def at_work():
            until(lambda: all(services.get(f"http://127.0.0.1:{port}/readyz") for _, port in workers))

        def restart_broker(_):
            at_work()  # one that cannot reach Kafka when it starts says so and exits
            kafka.restart()

        faults = [join, leave, kill_worker, kill_worker, lambda ingester: ingester.kill(), restart_broker]
        dice.shuffle(faults)
        command = [*services.VALUESCOPE, "ingest", "-", *map(str, config), "--port", "0"]
        feed(command, parts[0], dice, faults[:4])
        until(lambda: posts["webhook"], 300)
        feed(command, parts[1], dice, faults[4:])

        expected = undisturbed([*parts[0], *parts[1]])
        until(lambda: same(results({k: v for _, port in workers for k, v in scrape(port).items()}), expected), 300)
        alerts = round(total(expected, "valuescope_alerts_total"))
        resolved = alerts - round(total(expected, "valuescope_alert_firing"))
        until(lambda: len(posts["webhook"]) >= alerts + resolved)
        time.sleep(3)
        told = [(post["commonLabels"]["incident"], post["status"]) for post in posts["webhook"]]
        assert len(set(told)) == len(told) == alerts + resolved, told
        assert any(incident.startswith("crystallization_drop") for incident, _ in told)
        assert all(process.poll() is None for process, _ in workers)


def watch_run(folder, seed):
    """`watch` under kill -9 and a full disk, beside one that is left alone."""
    dice, reddit, began = random.Random(seed), Reddit(COMMUNITIES), time.time()

    def post(count):
        for _ in range(count):
            reddit.comment(dice.choice(COMMUNITIES), time.time(), dice.choice(TEXTS), dice.randrange(-3, 30))

    def figures(port):
        """Windows that start at midnight, since the two clocks are some seconds apart."""
        lasting = {("window", "28d"), ("outcome", "scored")}
        return {key: value for key, value in results(scrape(port)).items() if key[1] & lasting}

    def unhealthy(port):
        try:
            return not services.get(f"http://127.0.0.1:{port}/healthz")
        except HTTPError as error:
            return b"cannot write the state" in error.read()

    for i in range(900):  # none so near a day old, or so new, that the two could differ on whether it counts yet
        created = began - 3 * DAY + i * 180 if i < 800 else began - 5 * HOUR + i
        reddit.comment(dice.choice(COMMUNITIES), created, dice.choice(TEXTS), dice.randrange(-3, 30))
    with reddit.serving() as settings, ExitStack() as stack:
        config = "--config", services.settings_file(folder / "reddit.toml", **settings | {"reddit_poll_seconds": 0.3})

        def start(name):
            arguments = "watch", *COMMUNITIES, *config, "--state", folder / name
            return stack.enter_context(services.service(folder, *arguments))

        _, calm = start("calm")
        for _ in range(3):
            process, port = start("shaken")
            post(20)
            time.sleep(dice.random())
            process.kill()
            process.wait()
        process, port = start("shaken")
        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
        post(40)
        until(lambda: unhealthy(port))
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
        until(lambda: total(figures(calm), "valuescope_comments_total") == 1000)
        until(lambda: total(figures(calm), "valuescope_window_comments", series="voted") == 800)
        until(lambda: same(figures(port), figures(calm)))
        assert total(scrape(port), "valuescope_comments_total") == 1000  # no repeats either
        process.terminate()
        assert process.wait(20) == 0
    stored = b"".join(path.read_bytes() for path in (folder / "shaken").iterdir())
    assert not any(text.encode() in stored for text in ("some_flyer", *TEXTS))
