"""A Hugging Face encoder with a linear head on the mean of its last layer, and its checkpoint folder."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import torch
import transformers
from tokenizers import Tokenizer

from valuescope.errors import ValuescopeError
from valuescope.events import Dimension
from valuescope.models.bundle import TOKENIZER
from valuescope.models.tokens import prepare
from valuescope.offline import deberta  # noqa: F401
from valuescope.offline.training.labels import DIMENSIONS, HEAD, MAX_TOKENS, checkpoint_dimensions
from valuescope.offline.training.loop import mixed_precision
from valuescope.offline.training.tokens import Tokens

transformers.logging.set_verbosity_error()  # its report of the pretraining head that we leave out reads like a fault
transformers.logging.disable_progress_bar()


class Rater(torch.nn.Module):
    def __init__(
        self, encoder: transformers.PreTrainedModel, tokenizer: Tokenizer, dimensions: list[Dimension]
    ) -> None:
        super().__init__()
        if hasattr(encoder, "pooler"):
            encoder.pooler = None
        self.encoder, self.tokenizer, self.dimensions = encoder, prepare(tokenizer, MAX_TOKENS), dimensions
        self.head = torch.nn.Linear(encoder.config.hidden_size, len(dimensions))

    @classmethod
    def load(cls, name: str, dimensions: list[Dimension] | None = None) -> "Rater":
        """From a checkpoint or any encoder. A checkpoint's head is kept for the dimensions that it has."""
        folder = Path(name)
        trained = checkpoint_dimensions(folder) if (folder / HEAD).is_file() else []
        if not (dimensions := dimensions or trained):
            raise ValuescopeError(f"{name} is not a checkpoint: it has no {HEAD}")
        try:
            encoder = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise ValuescopeError(f"cannot load the encoder {name}: {error}") from error
        rater = cls(encoder, load_tokenizer(name), dimensions)
        rows = {dimension.name: i for i, dimension in enumerate(trained)}
        for i, dimension in enumerate(dimensions):
            if dimension.name in rows:
                for part, values in safetensors.torch.load_file(folder / HEAD).items():
                    getattr(rater.head, part).data[i] = values[rows[dimension.name]]
        return rater

    def save(self, folder: Path) -> None:
        self.encoder.save_pretrained(folder)
        self.tokenizer.save(str(folder / TOKENIZER), pretty=False)
        (folder / DIMENSIONS).write_bytes(msgspec.json.format(msgspec.json.encode(self.dimensions)))
        safetensors.torch.save_file(self.head.state_dict(), folder / HEAD)

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def tokens(self, texts: Sequence[str]) -> Tokens:
        return Tokens(self.tokenizer, texts, self.encoder.config.pad_token_id or 0)

    def forward(self, tokens: Tokens, rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """Scores and embeddings."""
        ids, mask = tokens.padded(rows, self.device)
        states = self.encoder(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        pooled = (states * mask[..., None]).sum(1, dtype=torch.float32) / mask.sum(1, keepdim=True)
        with torch.autocast(self.device.type, enabled=False):
            return self.head(pooled), pooled

    @torch.inference_mode()
    def predict(self, tokens: Tokens) -> tuple[torch.Tensor, torch.Tensor]:
        batches = tokens.in_length_order(self.device)
        self.eval()
        with mixed_precision(self.device):
            scores, pooled = zip(*(self(tokens, rows) for rows in batches), strict=True)
        order = np.argsort(np.concatenate(batches))
        return torch.cat(scores)[order], torch.cat(pooled)[order]


def load_tokenizer(name: str) -> Tokenizer:
    if (Path(name) / HEAD).is_file():  # its config may name another family than its tokenizer's
        return Tokenizer.from_file(str(Path(name) / TOKENIZER))
    try:
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False).backend_tokenizer
    except (OSError, ValueError) as error:
        raise ValuescopeError(f"cannot load the tokenizer of {name}: {error}") from error
