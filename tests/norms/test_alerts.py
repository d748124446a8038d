"""Named scenarios. Each community has 70 days; whatever is planted starts on day 40."""

import numpy as np
import polars as pl
import pytest

from tests.support.data import DIMENSIONS, START, monitored, scored
from valuescope.events import DAY, HOUR, Clock
from valuescope.norms.alerts import message
from valuescope.norms.community import Community
from valuescope.norms.exposure import signed_log
from valuescope.norms.table import tabulate
from valuescope.stream.wire import pack, unpack

BEGINS = START + 40 * DAY
TIME = pl.col("created_utc")
BASE = scored(70, per_day=400, seed=1)
BUSY = scored(6, per_day=2880, seed=2)


def during(days, start=BEGINS):
    return TIME.is_between(start, start + days * DAY, closed="left")


def shift(comments, when, **by):
    moved = {name: pl.when(when).then(pl.col(name) + size).otherwise(name).clip(0, 1) for name, size in by.items()}
    return comments.with_columns(**moved).cast(dict.fromkeys(by, pl.Float32))


def revote(comments, when, change):
    level = change(signed_log(comments["votes"].to_numpy()), comments)
    votes = pl.Series(np.round(np.sign(level) * np.expm1(np.abs(level))), dtype=pl.Int64)
    return comments.with_columns(votes=pl.when(when).then(votes).otherwise("votes"))


def divide(level, _):
    return 1.8 + 1.6 * (level - 1.8)


def extra(days, per_day, start=BEGINS):
    more = scored(days, per_day, seed=7)
    return more.with_columns(TIME + (start - START), id="x" + pl.col("id"), thread="x" + pl.col("thread"))


def incidents(comments):
    return monitored(comments).watch.incidents


def timeline(incident):
    times = incident.started_at, incident.fired_at, incident.ended_at
    return incident.kind, *(time and (time - BEGINS) / DAY for time in times), incident.status


def test_a_rude_fortnight_is_one_alert_for_both_dimensions():
    (incident,) = incidents(shift(BASE, during(14), politeness=-0.2, humor=0.12))
    assert timeline(incident) == ("behavior_shift", 0, 2, 17, "resolved")
    record = message.record(incident, "https://example.org/")
    assert record["summary"] == "r/Kites has been ruder and more humorous than usual since Thursday 17 February 2022."
    evidence = record["evidence"]
    assert (evidence["baseline"], evidence["current"]) == pytest.approx((0.5, 0.32), abs=0.02)
    assert evidence["sample_size"] == len(BASE.filter(during(2)))
    assert evidence["comments"][0]["url"].startswith("https://www.reddit.com/r/Kites/comments/p")
    assert record["runbook"] == "https://example.org/#runbook-behavior_shift"


def test_a_lasting_change_becomes_the_new_normal_and_fires_no_more():
    (incident,) = incidents(shift(BASE, during(99), humor=0.2))
    assert timeline(incident) == ("behavior_shift", 0, 2, 23, "new_normal")


def test_a_change_in_what_is_rewarded_waits_a_day_for_its_votes():
    (incident,) = incidents(revote(BASE, during(10), lambda level, c: level + c["humor"].to_numpy() - 0.5))
    assert timeline(incident) == ("preference_shift", 0, 3, 14, "resolved")
    assert "rewarding humorous comments more" in message.sentence(incident)


def test_a_drop_in_agreement_holds_its_baseline_and_the_spread_with_it():
    comments = revote(BASE, during(18), divide)
    (incident,) = incidents(comments)
    assert timeline(incident) == ("crystallization_drop", 0, 3, pytest.approx(22, abs=1), "resolved")
    community = monitored(comments.filter(TIME < BEGINS + 18 * DAY))
    week = tabulate(community.windows(), DIMENSIONS).filter(series="voted", window="week")
    assert week["overall_cr"][0] == pytest.approx(1 / 1.6**2, abs=0.05)


def test_a_drop_at_one_end_of_a_scale_names_it_and_is_on_the_watch_list():
    rude = pl.col("politeness") < 0.4
    comments = revote(BASE, during(99) & rude, divide)
    comments = revote(comments, during(99) & ~rude, lambda level, _: 1.8 + 0.5 * (level - 1.8))
    (incident,) = incidents(comments.filter(TIME < BEGINS + 9 * DAY))
    assert message.sentence(incident).startswith("Votes on rude comments in r/Kites have been more divided")

    disputed = revote(BASE, pl.col("politeness") < 0.2, lambda level, _: divide(level, _) - 0.6)
    community = monitored(disputed)
    assert tabulate(community.windows(), DIMENSIONS).filter("watch", window="28d")["level"].to_list() == ["p0"]
    assert community.watch.incidents == []


def viral_thread():
    viral = extra(3, 1500).with_columns(thread=pl.lit("viral"), title=pl.lit("Look at this"))
    return pl.concat([BASE, revote(shift(viral, pl.lit(True), politeness=-0.3), pl.lit(True), divide)])


WEEKEND = TIME // DAY % 7 < 2
SILENT = {
    "nothing": lambda: BASE,
    "weekly rhythm": lambda: revote(shift(BASE, WEEKEND, humor=0.2), WEEKEND, divide),
    "more commenters": lambda: pl.concat([BASE, extra(30, 1200)]),
    "more voters": lambda: BASE.with_columns(votes=pl.when(during(99)).then(pl.col("votes") * 4).otherwise("votes")),
    "a shrinking audience": lambda: BASE.filter(~during(99) | (TIME % 4 == 0)).with_columns(
        votes=pl.when(during(99)).then((pl.col("votes") + 2) // 3).otherwise("votes")
    ),
    "a gap": lambda: BASE.filter(~during(9, BEGINS + 5 * HOUR)),
    "a viral thread": viral_thread,
    "votes that never matured": lambda: revote(BASE, during(15, BEGINS + 7 * HOUR), lambda level, _: level * 0 + 0.7),
    "votes that start late": lambda: revote(BASE, TIME < BEGINS, lambda level, _: level * 0 + 0.7),
    "one odd day": lambda: revote(shift(BASE, during(1), politeness=-0.3), during(1), divide),
}


@pytest.mark.parametrize("scenario", SILENT)
def test_what_is_no_change_of_norms_is_silent(scenario):
    assert [timeline(each) for each in incidents(SILENT[scenario]()) if each.kind != "thread_burst"] == []


BURST = TIME.is_between(START + 4 * DAY + 9 * HOUR, START + 4 * DAY + 11 * HOUR, closed="left")


def test_a_burst_fires_at_the_end_of_its_first_hour():
    (incident,) = incidents(shift(BUSY, BURST, politeness=-0.35))
    assert (incident.kind, incident.status) == ("behavior_shift", "resolved")
    assert incident.fired_at == START + 4 * DAY + 10 * HOUR
    assert "ruder than usual since 09:00 UTC on Wednesday" in message.sentence(incident)


def test_a_burst_in_one_thread_is_a_notice_that_names_it():
    fight = extra(6, 7000, START).filter(BURST).with_columns(thread=pl.lit("abc"), title=pl.lit("Best string?"))
    (incident,) = incidents(pl.concat([BUSY, shift(fight, BURST, politeness=-0.5)]))
    assert (incident.kind, message.SEVERITY[incident.kind]) == ("thread_burst", "info")
    assert "“Best string?”" in message.sentence(incident)


def test_a_burst_that_lasts_is_one_alert_across_restarts_and_any_pace_of_the_clock():
    begins = START + 20 * DAY + 9 * HOUR
    comments = shift(scored(30, per_day=2400), during(4, begins), politeness=-0.35)
    (expected,) = incidents(comments)
    assert (expected.started_at, expected.fired_at, expected.status) == (begins, begins + HOUR, "resolved")
    community = Community.new("Kites", DIMENSIONS)
    community.add(comments)
    for time in range(begins - DAY, START + 30 * DAY, 5 * HOUR + 7):
        community.advance(Clock("Kites", time))
        community = unpack(pack(community), Community)
    assert community.watch.incidents == [expected]


def test_accepting_ends_an_incident_and_the_return_is_a_new_one():
    community = monitored(shift(BASE, during(20), humor=0.2), end=BEGINS + 4 * DAY, final=False)
    community.accept("behavior_shift")
    community.advance(Clock("Kites", START + 70 * DAY))
    assert [timeline(each) for each in community.watch.incidents] == [
        ("behavior_shift", 0, 2, 4, "new_normal"),
        ("behavior_shift", 20, 22, None, "firing"),
    ]


def test_allowing_more_false_alerts_finds_a_small_change_sooner():
    fired = []
    for allowed in (0.01, 50):
        community = Community.new("Kites", DIMENSIONS, allowed)
        community.add(shift(BASE, during(99), humor=0.06))
        community.advance(Clock("Kites", START + 70 * DAY))
        fired.append(next(each.fired_at for each in community.watch.incidents if each.dimensions == ["humor"]))
    assert fired[1] < fired[0]


def test_an_old_incident_is_no_news_when_a_live_feed_starts_much_later():
    community = monitored(shift(BASE, during(5, START + 65 * DAY), humor=0.2))
    for day in (200, 201):
        community.advance(Clock("Kites", START + day * DAY, live=True))
    assert [(each.status, each.live) for each in community.watch.incidents] == [("firing", False)]


def test_accepting_a_burst_keeps_the_days_that_follow_it_quiet():
    begins = START + 20 * DAY + 9 * HOUR
    comments = shift(scored(30, per_day=2400), during(99, begins), politeness=-0.35)
    community = monitored(comments, end=begins + 2 * HOUR, final=False)
    community.accept("behavior_shift")
    community.advance(Clock("Kites", START + 30 * DAY))
    assert [each.status for each in community.watch.incidents] == ["new_normal"]


@pytest.mark.parametrize(("live", "rudeness", "fires"), [(True, 0, False), (False, 0, True), (True, 0.25, True)])
def test_going_from_a_dump_without_its_rudest_tenth_to_the_live_feed(live, rudeness, fires):
    """Silent, where the same step within a dump fires; and a real shift on the first live day is still found."""
    comments = scored(70, per_day=1500, seed=3)
    comments = revote(comments, pl.col("politeness") < 0.1, lambda level, _: level - 0.9)
    comments = revote(comments, TIME < BEGINS, lambda level, _: level * 1.1)  # the dump's votes are older
    dump = comments.filter(TIME < BEGINS, pl.col("politeness") >= 0.1)
    community = monitored(dump, end=BEGINS)
    community.add(shift(comments.filter(TIME >= BEGINS), TIME > 0, politeness=-rudeness))
    community.advance(Clock("Kites", BEGINS + (3 if rudeness else 30) * DAY, live=live))
    assert bool(community.watch.incidents) == fires
