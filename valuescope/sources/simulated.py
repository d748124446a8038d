"""Made-up communities for the demo: comments from stock phrases, and votes from each community's planted tastes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from valuescope.events import COMMENT, DAY, HOUR, Clock

DAYS = 70
THREADS_A_DAY = 12
PHRASES = {
    "kind": [
        "Thank you for sharing this, it really helped me with my {thing}.",
        "You're doing great! My first {thing} was far worse, so please keep going.",
        "What a lovely {thing}. Thanks for taking the time to explain it!",
        "Sorry that happened. If you'd like, I'm happy to help you sort out the {thing}.",
        "Well done, that looks wonderful :)",
        "Good question! You might try starting with a smaller {thing}, it worked well for me.",
    ],
    "rude": [
        "nobody cares about your stupid {thing}",
        "Wrong again. Do you even know what a {thing} is?",
        "This is garbage. Stop posting.",
        "read the wiki before wasting everyone's time with your {thing}",
        "Only an idiot would treat a {thing} like that.",
        "what a useless take, go away",
    ],
    "joke": [
        "lol my {thing} has filed for divorce",
        "Step 1: get a {thing}. Step 2: cry. Step 3: get another one haha",
        "bro's {thing} is held together by hope and snacks 😂",
        "I named my {thing} Monday because it ruins everything",
        "ah yes, the ancient art of yelling at a {thing} until it behaves lmao",
        "instructions unclear, the {thing} is my landlord now",
    ],
    "expert": [
        "The usual cause is uneven temperature. Measure it around the {thing} before changing anything.",
        "There are two considerations here. The first is the age of the {thing}, and the second is how it was stored.",
        "In most cases, a {thing} of this kind should be inspected monthly; neglect accounts for most failures.",
        "It is advisable to change one variable at a time and to record the result. Otherwise, little is learned.",
        "The published guidance differs on this point, although the evidence favours a slower approach to any {thing}.",
    ],
    "plain": [
        "I got my {thing} last spring.",
        "How long did that take?",
        "same here, mine does that too",
        "Depends on the {thing} I guess.",
        "Is that the old {thing} or the new one?",
        "I tried it on the weekend and it was fine, took about an hour",
    ],
}
STYLES = list(PHRASES)
TITLES = (
    "A question about my {thing}",
    "Is this {thing} worth saving?",
    "One year with the same {thing}",
    "Help, my {thing} has a problem",
    "Show us your {thing}",
    "Which {thing} for a beginner?",
)


@dataclass(frozen=True)
class Place:
    """`mix` and `taste` follow `STYLES`: how often each is written, and what it adds to the log of its votes."""

    name: str
    things: tuple[str, ...]
    mix: tuple[float, ...]
    taste: tuple[float, ...]
    rude_days: range = field(default=range(0))
    divided_days: range = field(default=range(0))


# Alerts on preference watch a correlation. With a strong taste, a change in the mix of comments or in the noise of
# the votes moves that too, so the places with a planted change have mild tastes, as real communities do.
PLACES = (
    Place("simulated-gardeners", ("compost bin", "rose bed"), (5, 1, 2, 2, 5), (0.15, -0.25, 0, 0, 0), range(35, 45)),
    Place(
        "simulated-cyclists",
        ("tandem", "rear wheel"),
        (1, 2, 5, 1, 4),
        (0, -0.05, 0.28, -0.15, 0),
        divided_days=range(DAYS - 9, DAYS),
    ),
    Place("simulated-clockmakers", ("pendulum", "mainspring"), (2, 1, 1, 5, 4), (0.1, -0.6, -0.6, 0.7, 0)),
)


def play(end: int, days_per_batch: int = 14, seed: int = 0) -> Iterator[tuple[pl.DataFrame, list[Clock]]]:
    """`DAYS` days up to the midnight before `end`, each batch with the clocks that it moves."""
    random = np.random.default_rng(seed)
    start = (end // DAY - DAYS) * DAY
    for first in range(0, DAYS, days_per_batch):
        days = range(first, min(first + days_per_batch, DAYS))
        rows = [row for place in PLACES for day in days for row in _day(place, day, start + day * DAY, random)]
        yield pl.DataFrame(rows, COMMENT), [Clock(place.name, start + days.stop * DAY) for place in PLACES]


def _day(place: Place, day: int, midnight: int, random: np.random.Generator) -> Iterator[dict]:
    mix = np.array(place.mix, float)
    if day in place.rude_days:
        mix[STYLES.index("rude")] *= 7
    noise = 1.25 if day in place.divided_days else 0.7
    for number in range(THREADS_A_DAY):
        thread, thing = f"~{day}-{number}", place.things[number % len(place.things)]
        posted, appeal = midnight + int(random.integers(16 * HOUR)), random.normal(0, 0.15)
        styles = random.choice(len(STYLES), 4 + random.poisson(16), p=mix / mix.sum())
        for i, style in enumerate(styles):
            delay = min(int(random.exponential(2 * HOUR)), 8 * HOUR - 1)
            level = 1.7 + place.taste[style] + appeal - 0.2 * delay / HOUR + random.normal(0, noise)
            phrases = PHRASES[STYLES[style]]
            removed = STYLES[style] == "rude" and random.random() < 0.1
            yield {
                "id": f"{thread}-{i}",
                "community": place.name,
                "created_utc": posted + delay,
                "thread": thread,
                "parent": thread,
                "post_created_utc": posted,
                "votes": round(np.sign(level) * np.expm1(abs(level))),
                "skip": "removed" if removed else None,
                "text": None if removed else phrases[random.integers(len(phrases))].format(thing=thing),
                "title": TITLES[number // 2 % len(TITLES)].format(thing=thing),
            }
