"""Changing a BERT before it is trained as a student: another vocabulary, fewer layers, narrower layers."""

from collections.abc import Sequence

import numpy as np
import torch
from tokenizers import Tokenizer

from valuescope.errors import ValuescopeError
from valuescope.models.tokens import prepare
from valuescope.offline.training.labels import MAX_TOKENS
from valuescope.offline.training.rater import Rater


def retokenise(rater: Rater, tokenizer: Tokenizer) -> None:
    """Each new token starts as the mean of the old embeddings of its text."""
    old = rater.encoder.get_input_embeddings().weight.data
    texts = tokenizer.decode_batch([[i] for i in range(tokenizer.get_vocab_size())], skip_special_tokens=False)
    pieces = [each.ids for each in rater.tokenizer.encode_batch(texts, add_special_tokens=False)]
    for new, known in zip(tokenizer.encode("").ids, rater.tokenizer.encode("").ids, strict=False):
        pieces[new] = [known]  # the marks of start and end
    rows = torch.stack([old[ids].mean(0) if ids else old.mean(0) for ids in pieces])
    rater.encoder.set_input_embeddings(torch.nn.Embedding.from_pretrained(rows, freeze=False))
    rater.encoder.config.vocab_size = len(rows)
    rater.tokenizer = prepare(tokenizer, MAX_TOKENS)


def shrink(rater: Rater, layers: int | None, width: int | None, texts: Sequence[str]) -> None:
    """Keep the first `layers`, and in each the `width` feed-forward units whose output varies most on `texts`."""
    config = rater.encoder.config
    if config.model_type != "bert":
        raise ValuescopeError(f"--layers and --width need a BERT, not {config.model_type}")
    layers, width = layers or config.num_hidden_layers, width or config.intermediate_size
    if layers > config.num_hidden_layers or width > config.intermediate_size:
        raise ValuescopeError(f"the encoder has {config.num_hidden_layers} layers of width {config.intermediate_size}")
    kept = rater.encoder.encoder.layer = rater.encoder.encoder.layer[:layers]
    config.num_hidden_layers, config.intermediate_size = layers, width

    seen: dict[torch.nn.Module, torch.Tensor] = {}
    hooks = [layer.intermediate.register_forward_hook(lambda part, _, out: seen.update({part: out})) for layer in kept]
    tokens, rows = rater.tokens(texts), np.arange(len(texts))
    with torch.no_grad():
        rater.eval()(tokens, rows)
    real = tokens.padded(rows, rater.device)[1]
    for layer, hook in zip(kept, hooks, strict=True):
        hook.remove()
        up, down, units = layer.intermediate.dense, layer.output.dense, seen[layer.intermediate][real]
        stay, gone = (units.std(0) * down.weight.norm(dim=0)).argsort(descending=True).tensor_split([width])
        down.bias.data += down.weight.data[:, gone] @ units.mean(0)[gone]
        up.weight, up.bias = torch.nn.Parameter(up.weight.data[stay]), torch.nn.Parameter(up.bias.data[stay])
        down.weight = torch.nn.Parameter(down.weight.data[:, stay].contiguous())
