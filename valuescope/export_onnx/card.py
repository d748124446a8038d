"""The model card, written from what the bundle measured about itself."""

from statistics import mean

from valuescope.models.bundle import CARD, Bundle

LIMITS = """\
## Limits

- English only. Other languages get scores that mean nothing.
- The encoder reads the first {max_tokens} tokens of a comment. Verbosity counts all its characters.
- Normness comes from the comment alone, so deadpan sarcasm can read as polite.
- Differences in score by dialect or by the identities that a text mentions are unmeasured.
- The scores describe communities. They are too noisy to judge a comment or a person.
"""


def write(bundle: Bundle) -> None:
    measured = bundle.manifest.measurements
    sections = [f"# Model card\n\nBundle `{bundle.id}`, format {bundle.manifest.format}.\n"]
    sections.append(_table(["Dimension", "0", "1"], [[d.name, *d.poles] for d in bundle.dimensions]))
    if normness := measured.get("normness"):
        sections.append(_normness(normness))
    if preference := measured.get("preference"):
        sections.append(_preference(preference))
    if credit := measured.get("credit"):
        sections.append(f"## Data and credit\n\n{credit['text'].strip()}\n")
    sections.append(LIMITS.format(max_tokens=bundle.manifest.max_tokens))
    (bundle.folder / CARD).write_text("\n".join(sections), encoding="utf-8")


def _normness(measured: dict) -> str:
    text = (
        f"## Normness\n\nA score is a rank among {measured['reference_comments']:,} reference comments. The encoder is "
        f"int8, with feed-forward\nwidths {', '.join(map(str, measured['widths']))}. Its output is "
        f"{measured['mean_difference']} label deviations from the checkpoint's on average.\n"
    )
    if spearman := measured.get("spearman"):
        rows = [
            [kind, *(f"{value:.4f}" for value in (*scores.values(), mean(scores.values())))]
            for kind, scores in spearman.items()
        ]
        text += f"\nSpearman correlation on {measured['validation_comments']:,} validation comments:\n\n"
        text += _table(["", *spearman["bundle"], "mean"], rows)
    return text


def _preference(measured: dict) -> str:
    rows = [[f"`{name}`", f"{row['comments']:,}", f"{row['spearman']:.3f}"] for name, row in measured["test"].items()]
    return (
        f"## Preference\n\nRidge regression on text, post title and timing, fitted to {measured['trained_on']:,} "
        f"comments of {measured['communities']} communities. It predicts\nvotes after exposure is taken away. "
        "The test comments are the latest fifth of each community.\n\n"
    ) + _table(["Community", "Test comments", "Spearman"], rows)


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
