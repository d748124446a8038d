import asyncio
import json
import re
import subprocess

import yaml

from tests.support import services
from tests.support.services import ROOT, program, until
from valuescope.cli.arguments import parser
from valuescope.config import Config
from valuescope.norms.alerts.incident import KINDS, THREAD_BURST, Change, Comment, Evidence, Incident, Thread
from valuescope.report.page import ASSETS
from valuescope.stream.delivery import Alertmanager

HOSTILE = "@everyone <!channel> <@U1> [click](https://evil.example) *bold* `x` :fire: &amp;\n# Big"


def test_every_rule_passes_its_promtool_test_and_has_a_runbook_entry():
    subprocess.run([program("promtool"), "test", "rules", "rules_test.yml"], cwd=ROOT / "deploy", check=True)
    rules = set(re.findall(r"- alert: (\w+)", (ROOT / "deploy/rules.yml").read_text()))
    assert rules == set(re.findall(r"alertname: (\w+)", (ROOT / "deploy/rules_test.yml").read_text()))
    assert {*rules, *KINDS, THREAD_BURST} == set(re.findall(r"## (\w+)", (ASSETS / "runbook.md").read_text()))


def test_routes_reach_each_receiver_and_titles_stay_inert(tmp_path):
    changes = [Change("politeness", "mean normness", 0.5, 0.3, "ruder")]
    evidence = Evidence(changes, 120, [Thread("abc", HOSTILE)], [Comment("def", "abc")])
    sent = {"First_Example": THREAD_BURST, "second_example": "crystallization_drop", "other": "behavior_shift"}
    with services.inbox() as (inbox, posts), services.alertmanager(tmp_path, inbox) as address:
        channel = Alertmanager(f"http://{address}", "https://example.org/")
        for community, kind in sent.items():
            asyncio.run(channel.send(Incident(community, kind, 1_700_000_000, 1_700_003_600, evidence)))
        until(lambda: len(posts) == 4)
    assert {path: len(bodies) for path, bodies in posts.items()} == {
        "discord": 1,
        "slack": 1,
        "pagerduty": 1,
        "webhook": 1,
    }
    discord, slack = posts["discord"][0]["embeds"][0], posts["slack"][0]["attachments"][0]
    assert discord["title"].startswith("One thread in r/First_Example, “everyone !channel U1 click")
    assert "https://www.reddit.com/r/second_example/comments/abc/_/def/" in slack["text"]
    assert "r/second_example have been more divided" in posts["pagerduty"][0]["payload"]["summary"]
    assert posts["webhook"][0]["commonAnnotations"]["runbook_url"] == "https://example.org/#runbook-behavior_shift"
    everything = json.dumps(posts)
    assert not [
        part for part in ("@", "<", "](", "evil.example", "*", "`", ":fire:", "&amp", "# Big") if part in everything
    ]


def test_compose_publishes_on_loopback_has_no_default_password_and_uses_our_own_names():
    text = (ROOT / "deploy/compose.yml").read_text()
    for service in yaml.safe_load(text)["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        mounted = (volume.partition(":")[0] for volume in service.get("volumes", []) if volume.startswith("."))
        assert all((ROOT / "deploy" / path).exists() for path in mounted)
        if "build" in service:
            parser().parse_args(re.sub(r"\$\{.*\}", "kites", service["command"]).split())
    assert "${GRAFANA_PASSWORD:?" in text
    used = re.findall(r"VALUESCOPE_(\w+)", text + (ROOT / "deploy/Dockerfile").read_text())
    assert {name.lower() for name in used} <= set(Config.__struct_fields__)
