"""The one training loop: AdamW, a linear schedule with warm-up, seeds, progress and resuming."""

import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch

from valuescope.errors import ValuescopeError
from valuescope.files import replacing
from valuescope.stream import progress

log = logging.getLogger(__name__)
Batch = TypeVar("Batch")
SAVE_EVERY = 300  # seconds
WARM_UP = 1 / 15  # of the steps


@dataclass(frozen=True)
class Plan:
    epochs: int
    batch: int
    rate: float
    seed: int = 1


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise ValuescopeError("CUDA is not available to torch")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for every shape, and our batches all differ
    return torch.device("cuda")


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda")


def train(
    model: torch.nn.Module,
    batches: Sequence[Batch],
    loss: Callable[[Batch], torch.Tensor],
    plan: Plan,
    state: Path,
    data: bytes,
) -> None:
    """One step for each of `batches`, which holds all epochs. `data` is a digest of what is being learned.

    A run that finds its own `state` file goes on from there, and ends as an unbroken one would. The caller removes
    the file once the model is safe.
    """
    device = next(model.parameters()).device
    shapes = [tuple(each.shape) for each in model.parameters()]
    key = hashlib.sha256(repr((plan, shapes)).encode() + data).hexdigest()
    optimiser = torch.optim.AdamW(model.parameters(), plan.rate, weight_decay=0.01, fused=True)
    done = _resume(state, key, model, optimiser) if state.exists() else 0
    steps, saved_at = len(batches), time.monotonic()
    model.train()
    with progress.bar("Training", steps - done, shown=True, unit="steps") as bar:
        for step in range(done, steps):
            torch.manual_seed(plan.seed * 10**9 + step)
            share = min((step + 1) / (steps * WARM_UP), (steps - step) / (steps * (1 - WARM_UP)), 1)
            optimiser.param_groups[0]["lr"] = plan.rate * share
            with mixed_precision(device):
                value = loss(batches[step])
            value.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()
            optimiser.zero_grad()
            if step % 50 == 0 or step == steps - 1:
                if not value.isfinite():
                    raise ValuescopeError(f"training diverged at step {step}; lower --rate")
                bar.set_postfix_str(f"loss {value.item():.4f}", refresh=False)
            bar.update()
            if time.monotonic() - saved_at >= SAVE_EVERY:
                with replacing(state) as draft:
                    saved = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
                    torch.save(saved | {"key": key, "done": step + 1}, draft)
                saved_at = time.monotonic()
    model.eval()


def _resume(state: Path, key: str, model: torch.nn.Module, optimiser: torch.optim.Optimizer) -> int:
    saved = torch.load(state, map_location="cpu", weights_only=True)
    if saved["key"] != key:
        raise ValuescopeError(f"{state} is from a run with other data or settings; delete it or choose another folder")
    model.load_state_dict(saved["model"])
    optimiser.load_state_dict(saved["optimiser"])
    log.info("Resuming after step %s", f"{saved['done']:,}")
    return saved["done"]
