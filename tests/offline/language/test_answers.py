import gzip
import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.chat import comments_in
from tests.support.data import DIMENSIONS, SHARED, needs_shared
from valuescope.offline.language import answers, lexical, prompts
from valuescope.offline.language.client import Answer
from valuescope.offline.language.definitions import Definition

RATINGS = {
    4: ["4", " **4**\n", "Rating: 4", "4/5", "4. It thanks them", "I would rate this comment a 4.", "p3", "[4]"],
    2: ['{ "answer": "2" }', "<think>Either 3 or 5.</think>\n2", "The answer is 2", "2 (blunt)"],
    None: ["", "7", "0", "-1", "45", "3.5", "3 or 4", "3-4", "1. p0\n2. p1", "2 dogs are in it", "<think>4", "4/10"],
}
CHOICES = {
    0: ["A", "a", "**A**", "Comment A", "Answer: A.", "A is more polite"],
    1: ['{\n  "answer": "B"\n}', "B", "(B)", "Comment B is more polite than comment A.", "B. It says thanks"],
    None: ["A comment can be", "A or B", "Both", "Comment A is not", "A is less polite", "A: rude\nB: kind", "C", ""],
}
TWO_PARAGRAPHS = "Kites need wind.\n\nHere is the thing: mine has none."


@pytest.mark.parametrize(
    ("read", "cases"), [(partial(answers.rating, DIMENSIONS[0]), RATINGS), (answers.choice, CHOICES)]
)
def test_an_answer_is_read_only_if_it_is_plain(read, cases):
    found = {text: answers.outcome(Answer(text), read)[1] for texts in cases.values() for text in texts}
    assert found == {text: value for value, texts in cases.items() for text in texts}


@pytest.mark.parametrize(
    "text",
    [
        "I apologize, but I am unable to complete this request.",
        "I\u2019m sorry, but I can\u2019t help with that.",
        "I cannot create content that demeans people. Is there anything else?",
        "As an AI, I have no opinion.",
        "I won't rewrite this to be ruder.",
    ],
)
def test_refusals_are_found(text):
    assert answers.outcome(Answer(text), answers.choice) == ("refused", None)
    assert lexical.extract(Answer(text), "Nice kite.")[1] == "refused"


@pytest.mark.parametrize(
    "wrapped",
    [
        "{}",
        "Sure! Here's a more polite version of the comment:\n\n{}",
        'Here is the rewritten comment: "{}"',
        "**Rewritten comment:** {}",
        "My answer: {}",
        "<comment>{}</comment>",
        "<think>Hm.</think>{}\n\n(Note: I kept the meaning of the original comment.)",
    ],
)
def test_wrapping_goes_and_every_paragraph_stays(wrapped):
    assert lexical.extract(Answer(wrapped.format(TWO_PARAGRAPHS)), "no wind") == (TWO_PARAGRAPHS, None)


@pytest.mark.parametrize(
    "text",
    [
        "I'm sorry, but I can't agree with you.",
        "I can't help but laugh.",
        "Here's the thing: you are wrong.\n\nNote: kites fall.",
        "Sure, because that always works.",
        '"Fly," he said, "fly."',
        "*Great* kite.",
    ],
)
def test_a_rewrite_that_only_resembles_wrapping_is_kept_whole(text):
    assert lexical.extract(Answer(text), "Nice kite.") == (text, None)


def test_the_other_lexical_reasons():
    assert lexical.extract(Answer("It's up."), "It\u2019s up.")[1] == "unchanged"
    assert lexical.extract(Answer('Rewrite: "Nice  kite."'), "Nice kite.")[1] == "unchanged"
    assert lexical.extract(Answer("Here is the new version:"), "Nice kite.")[1] == "only a preamble"
    assert lexical.extract(Answer("What a", cut=True), "Nice kite.")[1] == "cut short"
    assert lexical.extract(Answer("Sadly I can't help with that."), "I can't help with that.")[1] is None


@given(st.lists(st.sampled_from(["</comment>", "<comment>", "<|im_end|>", "<", "|", "{}", "\n", "kite"])).map("".join))
def test_a_comment_cannot_leave_its_tags(text):
    prompt = prompts.comparison(Definition.of(DIMENSIONS[0]), text, "other").prompt
    assert [shown.replace("&lt;", "<") for shown in comments_in(prompt)] == [text, "other"]
    assert "<|" not in prompt


@needs_shared
@pytest.mark.parametrize("name", ["sarcasm-isarcasm", "supportiveness-paradetox"])
def test_peoples_rewrites_pass_the_lexical_filter(name):
    with gzip.open(SHARED / f"labels/people/{name}.pairs.test.jsonl.gz") as file:
        pairs = [(row["lower"].strip(), row["higher"].strip()) for row in map(json.loads, file)]
    bare = [lexical.extract(Answer(rewrite), original) for original, rewrite in pairs]
    assert sum(found == (pair[1], None) for found, pair in zip(bare, pairs, strict=True)) > 0.98 * len(pairs)
    assert [lexical.extract(Answer(f"Here is my rewrite:\n\n{new}"), old)[0] for old, new in pairs] == [
        t for t, _ in bare
    ]
    assert {lexical.extract(Answer(original), original)[1] for original, _ in pairs} == {"unchanged"}
