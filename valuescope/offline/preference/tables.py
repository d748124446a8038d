"""What was measured, for a terminal and for the model card."""

from valuescope.offline.preference.accuracy import ACROSS, BASELINE, MATURE, WITHIN
from valuescope.offline.preference.rivals import BUNDLE, EXPOSURE, LENGTH

_CARD = """\
## Preference

Ridge regression on text, post title and timing, fitted to {trained_on:,} comments of {communities} communities. It
predicts votes after exposure is taken away. The test comments are the fifth of each community whose posts are latest.

Spearman is against voted preference. The rest is the percentage of random pairs across threads that are put in the
order of their raw votes, with a 95% interval. The baseline is boosted trees on exposure plus ridge on the same encoder.
The bundle's figure has a model of exposure added back.

"""


def of_community(pairs: dict[str, dict]) -> list[list[str]]:
    """A header, then a row for each model and a column for each kind of pair."""
    kinds = [kind for kind in (ACROSS, WITHIN, MATURE) if kind in pairs]
    rows = [["", *(f"{kind} ({pairs[kind]['comments']:,})" for kind in kinds)]]
    for model in pairs[kinds[0]]["accuracy"]:
        rows.append([model, *(_figure(pairs[kind]["accuracy"][model]) for kind in kinds)])
        if model.startswith(BUNDLE):
            rows.append(["  over the baseline", *(_figure(pairs[kind]["gain"][model], "+") for kind in kinds)])
    return rows


def card_section(measured: dict) -> str:
    """Markdown, from `measurements["preference"]`."""
    models = LENGTH, EXPOSURE, BASELINE, BUNDLE
    header = ["Community", "Head", "Test comments", "Spearman", *map(str.capitalize, models)]
    rows = [header, ["---"] * len(header)]
    for name, found in measured["test"].items():
        across = found.get("pairs", {}).get(ACROSS)
        figures = [_figure(across["accuracy"][model]) if across else "" for model in models]
        quoted = "".join(each if each.isprintable() and each not in "`|" else " " for each in name)
        counts = f"{found['comments']:,}", f"{found['spearman']:.3f}"
        rows.append([f"`{quoted}`", found.get("head", "general"), *counts, *figures])
    return _CARD.format(**measured) + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _figure(values: list[float], sign: str = "") -> str:
    value, low, high = (f"{each:{sign}.1f}" for each in values)
    return f"{value} ({low} to {high})"
