"""The commands that ask a language model."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

from valuescope.cli.arguments import flags


def declare(commands: Any) -> None:
    label = flags.command(commands, "label", "have a language model rate and compare comments", "language")
    _files(label)
    _sample(label, 2000)
    _dimensions(label)
    text = "comments of each rating and community to draw pairs from (default: %(default)s)"
    label.add_argument("--per-level", type=flags.positive, default=50, metavar="N", help=text)
    text = "to judge in each dimension (default: %(default)s)"
    label.add_argument("--pairs", type=flags.positive, default=1250, metavar="N", help=text)
    text = "have the server allow only valid answers, by a JSON schema; small models need it"
    label.add_argument("--constrain", action="store_true", help=text)
    _server(label)

    simulate = flags.command(commands, "simulate", "rewrite comments at five levels of each dimension", "language")
    _files(simulate)
    _sample(simulate, 1000)
    _dimensions(simulate)
    flags.models(simulate)
    add = simulate.add_argument_group("the filters").add_argument
    text = "a causal language model, by name or folder (default: %(default)s)"
    add("--fluency-model", default="microsoft/DialoGPT-medium", metavar="NAME", help=text)
    text = "an encoder for bert-score, by name or folder (default: %(default)s)"
    add("--content-model", default="microsoft/deberta-xlarge-mnli", metavar="NAME", help=text)
    add("--content-layer", type=flags.positive, metavar="N", help="default: the one that bert-score lists for it")
    text = "the least bert-score to keep (default: %(default)s)"
    add("--content-threshold", type=_amount, default=0.5, metavar="X", help=text)
    _server(simulate)


def declare_dimensions(studies: Any) -> None:
    from valuescope.cli.arguments.studies import shared  # which imports this module

    summary = "have a language model propose dimensions for `label`"
    dimensions = flags.command(studies, "dimensions", summary, "language")
    shared(dimensions)
    _sample(dimensions, 600)
    text = "the most dimensions to propose (default: %(default)s)"
    dimensions.add_argument("--most", type=flags.positive, default=8, metavar="N", help=text)
    _server(dimensions)


def _files(parser: flags.Parser) -> None:
    flags.files(parser)
    add = parser.add_argument
    add("-o", "--out", type=Path, required=True, metavar="DIR", help="for the results; give it again to resume")
    add("--top-level", action="store_true", help="draw only direct replies to a post")
    add("--json", action="store_true", help="print JSON")


def _sample(parser: flags.Parser, size: int) -> None:
    text = "comments to draw from each community (default: %(default)s)"
    parser.add_argument("--per-community", type=flags.positive, default=size, metavar="N", help=text)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")


def _dimensions(parser: flags.Parser) -> None:
    parser.add_argument("--dimensions", type=Path, metavar="FILE", help="in JSON (default: those of the bundle)")
    parser.add_argument("--only", type=lambda text: text.split(","), metavar="NAME,...", help="some of the dimensions")


def _server(parser: flags.Parser) -> None:
    add = parser.add_argument_group("the language model", "A key is read from VALUESCOPE_LLM_KEY.").add_argument
    add("--server", required=True, metavar="URL", help="an OpenAI-compatible API, usually ending in /v1")
    add("--model", required=True, metavar="NAME", help="as the server names it")
    add("--concurrency", type=flags.positive, default=16, metavar="N", help="requests at once (default: %(default)s)")
    add("--timeout", type=flags.positive, default=120, metavar="SECONDS", help="for a request (default: %(default)s)")
    add("--request", type=_fields, default={}, metavar="JSON", help="fields to set in every request; null drops one")
    add("--price", type=_amount, nargs=2, metavar=("IN", "OUT"), help="of a million tokens, for the estimate")
    add("--dry-run", action="store_true", help="print the estimate and ask nothing")


def _amount(text: str) -> float:
    try:
        if 0 <= (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of 0 or more")


def _fields(text: str) -> dict[str, Any]:
    try:
        if isinstance(fields := json.loads(text), dict):
            return fields
    except (ValueError, RecursionError):
        pass
    raise argparse.ArgumentTypeError("""it must be a JSON object, such as '{"max_tokens": 2000}'""")
