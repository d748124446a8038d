"""ConvoKit corpora, under the field names of its old and new releases."""

import re
from collections.abc import Iterator
from itertools import islice

import msgspec

from valuescope.sources import documents, ndjson
from valuescope.sources.opening import Content
from valuescope.sources.records import ROWS_PER_BLOCK, Block, Record, Scalar, Unreadable

UTTERANCES, CONVERSATIONS = "utterances.jsonl", "conversations.json"
UNUSED = re.compile(r"(corpus|index|speakers|users)\.json|(info|vectors?)\..*")  # a corpus's other files
_UTTERANCE = re.compile(rb'\s*\{(?=.*"reply[-_]to"\s*:)(?=.*"timestamp"\s*:)')


class Details(msgspec.Struct, gc=False):
    subreddit: Scalar = None
    score: Scalar = None
    retrieved_on: Scalar = None
    title: Scalar = None
    domain: Scalar = None
    timestamp: Scalar = None


class Utterance(msgspec.Struct, gc=False):
    id: Scalar = None
    text: Scalar = None
    timestamp: Scalar = None
    conversation_id: Scalar = None
    root: Scalar = None
    speaker: Scalar = None
    user: Scalar = None
    reply_to: Scalar = None
    replies_to: Scalar = msgspec.field(default=None, name="reply-to")
    meta: Details | None = None

    def record(self) -> Record:
        """The utterance that opens a conversation is its post."""
        meta, thread = self.meta or Details(), self.conversation_id or self.root
        record = Record(id=self.id, subreddit=meta.subreddit, created_utc=self.timestamp)
        if self.id is not None and self.id == thread:
            record.name, record.selftext = f"t3_{self.id}", self.text
        else:
            record.author, record.body = self.speaker or self.user, self.text
            record.link_id, record.parent_id = thread, self.replies_to or self.reply_to
            record.score, record.retrieved_on = meta.score, meta.retrieved_on
        return record


def has_utterances(head: bytes) -> bool:
    return bool(_UTTERANCE.match(head))


def utterances(content: Content) -> Iterator[Block]:
    for lines in ndjson.lines(content):
        yield ndjson.one_by_one(lines, Utterance, Utterance.record)


def conversations(content: Content) -> Iterator[Block]:
    """The posts' titles."""
    posts, count = _posts(content), 0
    while records := list(islice(posts, ROWS_PER_BLOCK)):
        yield Block.of_records(range(count + 1, count + len(records) + 1), records, [])
        count += len(records)


def _posts(content: Content) -> Iterator[Record]:
    values = (value for value, _ in documents.values(content, members=True))
    for key in values:
        value = next(values, None)
        try:
            post = msgspec.convert(value.get("meta", value) if isinstance(value, dict) else value, Details)
        except msgspec.ValidationError as error:
            raise Unreadable(f"is damaged or is not ConvoKit's list of conversations: {error}") from error
        if post.timestamp is not None:
            yield Record(
                name=f"t3_{key}",
                subreddit=post.subreddit,
                created_utc=post.timestamp,
                title=post.title,
                domain=post.domain,
            )
