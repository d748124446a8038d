"""Running `label`, `simulate` and `study dimensions`."""

import json
import logging
import os
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from tqdm import tqdm

from valuescope.cli.options import options_of
from valuescope.cli.printing import columns, printable
from valuescope.events import Dimension
from valuescope.models.bundle import Bundle
from valuescope.offline.language import answers, definitions, sampling, simulation
from valuescope.offline.language.cache import Cache
from valuescope.offline.language.client import KEY, Client, Question, Server
from valuescope.offline.language.definitions import Definition
from valuescope.offline.language.induction import Induction
from valuescope.offline.language.labelling import Labelling
from valuescope.stream import inputs, progress, store

log = logging.getLogger(__name__)


def label(args: Namespace) -> None:
    options = options_of(args)
    chosen = _dimensions(args, Bundle.load(options.config.bundle).dimensions[:-1])  # the last is length
    with _client(args, args.constrain) as client:
        comments, _ = sampling.sample(inputs.open_dump(args.files, options, extras=sampling.EXTRAS), _plan(args))
        job = Labelling(client, comments, chosen, args.per_level, args.pairs, args.seed)
        requests = _estimate(args, client, job.questions())
        if args.dry_run:
            return
        with _asking(args, client, requests) as bar:
            rows = job.run(args.out, bar.update)
    print(json.dumps(rows) if args.json else _labels(rows))
    log.info("Wrote dimensions.json, ratings.jsonl and pairs.jsonl in %s", args.out)


def simulate(args: Namespace) -> None:
    options = options_of(args)
    scorer = inputs.open_scorer(options)
    chosen = _dimensions(args, scorer.bundle.dimensions)
    definitions.named(list(map(Definition.of, scorer.bundle.dimensions)), [each.name for each in chosen])
    with _client(args) as client:
        dump = inputs.open_dump(args.files, options, extras=simulation.EXTRAS)
        comments, funnel = simulation.preprocess(dump, _plan(args))
        job = simulation.Simulation(client, comments, chosen)
        requests = _estimate(args, client, job.questions())
        if args.dry_run:
            return
        from valuescope.offline.language.quality import Quality  # torch is slow to import

        models = {"fluency_model": args.fluency_model, "content_model": args.content_model}
        quality = Quality(
            args.fluency_model, args.content_model, args.content_layer, options.config.device, client.cache
        )
        with _asking(args, client, requests) as bar:
            rewrites = job.rewrite(bar.update)
        rewrites, measured = simulation.screen(rewrites, quality, args.content_threshold, _bar)
        kept = rewrites.filter(rewrites["removed"].is_null())
        with _bar("Scoring", len(kept) + len(comments)) as bar:
            distilled = job.score(kept, scorer, bar.update)
        about = {"rewritten_by": args.model, **models, "seed": args.seed, **measured}
        summary = simulation.write(args.out, rewrites, distilled, funnel, scorer, about)
    print(json.dumps(summary) if args.json else _simulated(summary))
    log.info("Wrote distilled.parquet and simulation.json in %s. rewrites.parquet may hold toxic text", args.out)


def dimensions(args: Namespace) -> None:
    from valuescope.cli.studies import publish  # these need the `studies` extra
    from valuescope.offline.language import proposed

    with _client(args) as client:
        dump = inputs.open_dump(args.files, options_of(args), extras=sampling.EXTRAS)
        job = Induction(client, sampling.sample(dump, _plan(args))[0])
        requests = _estimate(args, client, job.questions())
        if args.dry_run:
            return
        with _asking(args, client, requests) as bar:
            found = job.run(args.most, bar.update)
    publish(args, "dimensions", proposed.result(*found))


def _dimensions(args: Namespace, default: Sequence[Dimension]) -> list[Definition]:
    found = definitions.read(args.dimensions) if args.dimensions else list(map(Definition.of, default))
    return definitions.named(found, args.only) if args.only else found


def _plan(args: Namespace) -> sampling.Plan:
    return sampling.Plan(args.per_community, args.top_level, args.seed)


def _bar(action: str, total: int) -> tqdm:
    return progress.bar(action, total, shown=True, unit="texts")


@contextmanager
def _client(args: Namespace, constrain: bool = False) -> Iterator[Client]:
    key = os.environ.get(KEY, "").strip()
    server = Server(args.server, args.model, key, args.concurrency, args.timeout, args.request, constrain)
    with store.opened(args.out, "answers") as database:
        yield Client(server, Cache(database))


def _estimate(args: Namespace, client: Client, questions: Iterable[Question]) -> int:
    usage = client.estimate(questions)
    cost = _cost(args, usage.input_tokens, usage.output_tokens)
    text = "Estimate: {requests:,} requests, about {input_tokens:,} tokens in and at most {output_tokens:,} out"
    text = text.format(**asdict(usage)) + (". Add --price for a cost" if cost is None else f", costing {cost:,.2f}")
    if args.dry_run:
        print(json.dumps(asdict(usage) | {"cost": cost}) if args.json else text)
    else:
        log.info(text)
    return usage.requests


@contextmanager
def _asking(args: Namespace, client: Client, requests: int) -> Iterator[tqdm]:
    with progress.bar("Asking", requests, shown=True, unit="requests") as bar:
        yield bar
    text = "Used: {requests:,} requests, {input_tokens:,} tokens in and {output_tokens:,} out"
    cost = _cost(args, client.spent.input_tokens, client.spent.output_tokens)
    log.info(text.format(**asdict(client.spent)) + ("" if cost is None else f", costing {cost:,.2f}"))


def _cost(args: Namespace, tokens_in: int, tokens_out: int) -> float | None:
    return (args.price[0] * tokens_in + args.price[1] * tokens_out) / 1e6 if args.price else None


def _labels(rows: list[dict[str, Any]]) -> str:
    table = [["", *(row["dimension"] for row in rows)]]
    for kind in ("ratings", "pairs"):
        for name in reversed(answers.OUTCOMES):
            title = kind.capitalize() if name == answers.READ else f"  {name}"
            table.append([title, *(f"{row[kind][name]:,}" for row in rows)])
    table.append(["Ratings of 1 to 5", *("/".join(map(str, row["levels"])) for row in rows)])
    table.append(["Pairs that agree with the ratings", *(_share(row["agree_with_ratings"]) for row in rows)])
    table.append(["Pairs in which the first was chosen", *(_share(row["chose_first"]) for row in rows)])
    return columns(table)


def _simulated(summary: dict[str, Any]) -> str:
    funnel = [["Filter", "Reason", "Removed", "Left"]]
    funnel += [[s["filter"], s["reason"], f"{s['removed']:,}", f"{s['left']:,} {s['unit']}"] for s in summary["funnel"]]
    faithful = [["Faithfulness", "Moved as asked", "Levels in order (chance: 50%)"]]
    for row in summary["faithfulness"]:
        shares = f"{_share(row['moved'])} of {row['rewrites']:,}", f"{_share(row['ordered'])} of {row['pairs']:,}"
        faithful.append([printable(row["dimension"]), *shares])
    control = "The content filter passes {pass:,} of {pairs:,} pairs of unrelated comments.".format(
        **summary["unrelated"]
    )
    return "\n\n".join([columns(funnel), control, columns(faithful)])


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
