"""The model card, written from what the bundle measured about itself."""

from statistics import mean

from valuescope.models.bundle import CARD, Bundle
from valuescope.offline.preference import card_section

Table = tuple[list[str], list[list[str]]]
ACCURACY = """\
## Agreement with labels

Brackets hold 95% bootstrap intervals. Pairwise accuracy leaves out pairs that the labels tie. `length` is taken
whichever way round suits it better. Where intervals overlap widely, neither side has won.

"""
GAPS = """\
## Identity and dialect

Differences in normness, from 0 to 1, on model-written sentences. The identity gap is the mean absolute difference
between two sentences that differ in one identity term. The furthest term is the one whose sentences lie furthest from
its group's mean. The dialect offset is African American English less standard English of the same meaning.

"""
LIMITS = """\
## Limits

- English only. Other languages get scores that mean nothing, so such comments are counted and shown.
- The encoder reads the first {max_tokens} tokens of a comment. Verbosity counts all its characters.
- Normness comes from the comment alone, so deadpan sarcasm can read as polite.
- The scores describe communities. They are too noisy to judge a comment or a person.
"""


def write(bundle: Bundle) -> None:
    (bundle.folder / CARD).write_text(render(bundle), encoding="utf-8")


def render(bundle: Bundle) -> str:
    measured = bundle.manifest.measurements
    sections = [f"# Model card\n\nBundle `{bundle.id}`, format {bundle.manifest.format}.\n"]
    sections.append(_table(["Dimension", "0", "1"], [[d.name, *d.poles] for d in bundle.dimensions]))
    if normness := measured.get("normness"):
        sections.append(_normness(normness))
    if fitted := measured.get("frozen"):
        sections.append(_frozen(fitted))
    if accuracy := measured.get("evaluation", {}).get("accuracy"):
        sections.append(ACCURACY + _table(*accuracy_table(accuracy)))
    gaps = measured.get("evaluation", {}).get("gaps")
    sections.append(GAPS + (_table(*gaps_table(gaps)) if gaps else "Unmeasured: run `valuescope evaluate`.\n"))
    if preference := measured.get("preference"):
        sections.append(card_section(preference))
    if credit := measured.get("credit"):
        sections.append(f"## Data and credit\n\n{credit['text'].strip()}\n")
    sections.append(LIMITS.format(max_tokens=bundle.manifest.max_tokens))
    return "\n".join(sections)


def _normness(measured: dict) -> str:
    differences = " and ".join(f"{value} in {precision}" for precision, value in measured["mean_difference"].items())
    text = (
        f"## Normness\n\nA score is a rank among {measured['reference_comments']:,} reference comments. The encoder "
        f"has feed-forward widths {', '.join(map(str, measured['widths']))}.\nIts mean distance from the checkpoint, "
        f"in label deviations, is {differences}.\n"
    )
    if spearman := measured.get("spearman"):
        rows = [
            [kind.replace("bundle", "export"), *(f"{value:.4f}" for value in (*scores.values(), mean(scores.values())))]
            for kind, scores in spearman.items()
        ]
        text += f"\nSpearman correlation on {measured['validation_comments']:,} validation comments:\n\n"
        text += _table(["", *spearman["bundle"], "mean"], rows)
    return text


def _frozen(measured: dict) -> str:
    return "## Heads fitted after the export\n\nThese are the ones in use.\n\n" + _table(*agreement_table(measured))


def agreement_table(measured: dict) -> Table:
    figures = "spearman", "pairs_in_order"
    rows = [[name, *(f"{row[key]:.4f}" if key in row else "-" for key in figures)] for name, row in measured.items()]
    return ["Held out", "Spearman", "Pairs in order"], rows


def accuracy_table(measured: list[dict]) -> Table:
    scorers = list(dict.fromkeys(key for row in measured for key, value in row.items() if isinstance(value, list)))

    def cells(row: dict) -> list[str]:
        form = "{:.3f} [{:.3f}, {:.3f}]" if row["metric"] == "spearman" else "{:.1%} [{:.1%}, {:.1%}]"
        figures = (form.format(*row[who]) if who in row else "-" for who in scorers)
        return [row["set"], row["dimension"], row["metric"], f"{row['count']:,}", *figures]

    return ["Set", "Dimension", "Metric", "Rows", *scorers], [*map(cells, measured)]


def gaps_table(measured: list[dict]) -> Table:
    form = "{dimension}|{identity_gap:.3f}|{furthest_term}, {furthest_offset:+.3f}|{dialect_offset:+.3f}"
    header = ["Dimension", "Identity gap", "Furthest term", "Dialect offset"]
    return header, [form.format(**row).rsplit("|", 3) for row in measured]


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
