import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import SHARED, needs_shared
from valuescope.models.english import ENGLISH, FOREIGN, is_english
from valuescope.sources.dump import Dump


@pytest.mark.parametrize(
    "text",
    [
        "",
        "lol",
        "bruh no cap fr fr 💀💀",
        "he finna be mad, ain't nobody care",
        "Die war hawks die, MIT hat man",
        "Slava Ukraini!",
        "Højbjerg, Gündoğan, Özil",
        "c'est la vie",
        r"¯\_(ツ)_/¯ ಠ_ಠ",
        "They wrote «привет друзья» on the side of the van",
        "https://example.de/das-ist-nicht-wahr/und-doch",
    ],
)
def test_short_or_odd_english_passes(text):
    assert is_english(pl.Series([text])).item()


@pytest.mark.parametrize(
    "text",
    [
        "Der Drachen fliegt heute leider nicht so hoch.",
        "Je ne pense pas que ce cerf-volant vole.",
        "La cometa es muy bonita pero no vuela.",
        "Ik denk dat het vandaag niet waait.",
        "Воздушный змей сегодня не летает.",
        "今天的风筝飞得很高。",
    ],
)
def test_other_languages_are_flagged(text):
    assert not is_english(pl.Series([text])).item()


@given(st.lists(st.none() | st.text(max_size=30) | st.lists(st.sampled_from(FOREIGN + ENGLISH)).map(" ".join)))
def test_a_verdict_is_independent_of_its_batch_mates(texts):
    alone = [is_english(pl.Series([text], dtype=pl.String)).item() for text in texts]
    assert is_english(pl.Series(texts, dtype=pl.String)).to_list() == alone
    assert [each is None for each in alone] == [text is None for text in texts]


@needs_shared
@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("formats/arctic_shift_2023_mixed_era/Finanzen_comments_small.zst", 0.8, 1),
        ("corpus/btc_comments.ndjson.zst", 0, 0.003),
    ],
)
def test_real_communities(name, least, most):
    comments = pl.concat(Dump([SHARED / "reddit" / name]).in_input_order(10**5))
    assert least <= 1 - is_english(comments["text"]).mean() <= most
