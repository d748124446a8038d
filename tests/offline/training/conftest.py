import itertools
import json

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["hope", "doom", "kite", "wind", "string", "cloud", "field", "tail"]
OPTIMISM = {
    "name": "optimism",
    "poles": ["gloomy", "hopeful"],
    "comparatives": ["gloomier", "more hopeful"],
    "levels": ["bleak", "doubtful", "even", "upbeat", "sunny"],
}


@pytest.fixture
def tiny(tmp_path):
    """Saves an untrained encoder of a family, as the hub would hold it."""

    def save(family="bert", words=WORDS):
        vocabulary = {word: i for i, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *words])}
        tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        marks = [("[CLS]", 2), ("[SEP]", 3)]
        tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", special_tokens=marks)
        folder = tmp_path / f"{family}{len(words)}"
        transformers.TokenizersBackend(tokenizer_object=tokenizer).save_pretrained(folder)
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 2}
        sizes |= {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]} if family == "deberta-v2" else {}
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, vocab_size=len(vocabulary), pad_token_id=0, **sizes)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        return folder

    return save


@pytest.fixture
def texts():
    random = np.random.default_rng(0)
    return [" ".join(random.choice(WORDS, 6)) for _ in range(1200)]


@pytest.fixture
def label_folder(tmp_path):
    """Saves what `label` would, given each text's optimism."""

    def save(optimism, rated=True, paired=False):
        folder = tmp_path / "labels"
        folder.mkdir(exist_ok=True)
        texts = list(optimism)
        pairs = [sorted(pair, key=optimism.get) for pair in itertools.pairwise(texts)]
        files = {
            "ratings.jsonl": [{"text": text, "optimism": value} for text, value in optimism.items() if rated],
            "pairs.jsonl": [
                {"dimension": "optimism", "lower": lower, "higher": higher}
                for lower, higher in pairs
                if paired and optimism[lower] < optimism[higher]
            ],
            "dimensions.json": [[OPTIMISM]],
        }
        for name, rows in files.items():
            (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return folder

    return save
