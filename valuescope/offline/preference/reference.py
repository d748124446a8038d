"""The paper's own recipe: a GPT-2 fine-tuned on one community's log votes, by mean squared error."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import polars as pl
import torch
from transformers import AutoConfig, AutoTokenizer, GPT2ForSequenceClassification

from valuescope.errors import ValuescopeError
from valuescope.events import community_key
from valuescope.files import replacing
from valuescope.models import preference
from valuescope.models.text import clean
from valuescope.offline.preference import accuracy
from valuescope.offline.preference.rivals import Votes, by_community
from valuescope.offline.training import loop
from valuescope.offline.training.tokens import Tokens

FORMAT = 1
MAX_TOKENS, MAX_TITLE, MAX_TEXT = 256, 200, 4000  # the last two in characters
RESULTS, STATE = "results.json", "state.pt"


def train(
    comments: pl.DataFrame, source: str, inputs: str, plan: loop.Plan, device: str, out: Path
) -> Iterator[tuple[str, dict]]:
    """Write a model and its results for each community of a `sample`. One that is finished is not trained again."""
    chosen = loop.choose_device(device)
    for name, votes in by_community(comments).items():
        folder = out / f"community-{quote(community_key(name), safe='')}"
        settings = {"format": FORMAT, "community": name, "model": source, "inputs": inputs} | asdict(plan)
        given = votes.comments.select("text", "title", "created_utc", "votes", "split", "teaches").write_csv()
        settings["data"] = hashlib.sha256(f"{settings}{given}".encode()).hexdigest()
        if not (folder / RESULTS).exists():
            pairs = _fine_tune(votes, settings, plan, chosen, folder)
            with replacing(folder / RESULTS) as draft:
                draft.write_text(json.dumps(settings | {"pairs": pairs}, indent=2) + "\n")
            (folder / STATE).unlink(missing_ok=True)
        results = json.loads((folder / RESULTS).read_bytes())
        if results.get("data") != settings["data"]:
            raise ValuescopeError(f"{folder} is from a run with other data or settings; choose another folder")
        yield name, results["pairs"]


def prompts(comments: pl.DataFrame, inputs: str, separator: str) -> list[str]:
    """The context, then the comment, as DialogRPT reads them. An author appears as a short hash."""
    wanted, found = preference.INPUTS.index(inputs), []
    columns = "text", "title", "created_utc", "post_created_utc", "author"
    for text, title, time, posted, author in comments.select(columns).iter_rows():
        delay = "" if posted is None else f", {max(time - posted, 0) // 60} minutes in"
        context = [
            clean(title or "")[:MAX_TITLE],
            f"{datetime.fromtimestamp(time, UTC):%A %H:%M}{delay}",
            "by " + hashlib.blake2b((author or "").encode(), digest_size=3).hexdigest(),
        ]
        parts = "\n".join(context[:wanted]), clean(text)[:MAX_TEXT]
        found.append(separator.join(part.replace(separator, " ") for part in parts))
    return found


def _fine_tune(votes: Votes, settings: dict, plan: loop.Plan, device: torch.device, folder: Path) -> dict:
    torch.manual_seed(plan.seed)
    model, tokenizer = _load(settings["model"])
    model.to(device)
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.enable_truncation(min(MAX_TOKENS, model.config.n_positions))
    texts = prompts(votes.comments, settings["inputs"], tokenizer.eos_token)
    tokens = Tokens(tokenizer.backend_tokenizer, texts)
    target = torch.tensor(votes.level, dtype=torch.float32, device=device)

    def predict(source: Tokens, rows: np.ndarray) -> torch.Tensor:
        ids, mask = source.padded(rows, device)
        states = model.transformer(input_ids=ids, attention_mask=mask, use_cache=False).last_hidden_state
        return model.score(states[torch.arange(len(rows)), mask.sum(1) - 1]).squeeze(1).float()

    def loss(rows: np.ndarray) -> torch.Tensor:
        return torch.nn.functional.mse_loss(predict(tokens, rows), target[rows])

    random = np.random.default_rng(plan.seed)
    batches = [rows for _ in range(plan.epochs) for rows in tokens.shuffled(votes.taught, plan.batch, random)]
    loop.train(model, batches, loss, plan, folder / STATE, settings["data"].encode())
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)

    tested = Tokens(tokenizer.backend_tokenizer, [texts[row] for row in np.flatnonzero(votes.tested)])
    predicted = np.zeros(len(tested.lengths))
    with torch.inference_mode():
        for rows in tested.in_length_order(device):
            predicted[rows] = predict(tested, rows).cpu().numpy()
    trivial = {name: values[votes.tested] for name, values in votes.trivial().items()}
    return accuracy.measure(votes.comments.filter(votes.tested), trivial | {"reference": predicted})


def _load(source: str) -> tuple[Any, Any]:
    try:
        if (kind := AutoConfig.from_pretrained(source, trust_remote_code=False).model_type) != "gpt2":
            raise ValuescopeError(f"{source} is a {kind} model; the reference needs a GPT-2")
        model, found = GPT2ForSequenceClassification.from_pretrained(
            source, num_labels=1, dtype=torch.float32, output_loading_info=True
        )
        if "score.weight" in found["missing_keys"]:  # a random head on GPT-2's large states starts far from any vote
            torch.nn.init.zeros_(model.score.weight)
        return model, AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ValuescopeError(f"{source} cannot be loaded: {error}") from error
