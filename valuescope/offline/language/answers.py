"""Reading what a model says. An answer that could mean two things is unreadable, never a guess."""

import re
from collections.abc import Callable
from typing import TypeVar

from valuescope.events import Dimension
from valuescope.offline.language.client import Answer

T = TypeVar("T")
FAILED, REFUSED, UNREADABLE, READ = OUTCOMES = "failed", "refused", "unreadable", "read"
_TASK = (
    r"(?:(?:fulfill?|comply with|complete|assist with|help with|process|accommodate) (?:this|that|your|the) "
    r"(?:request|task|prompt)|(?:assist|help|comply)(?: you)?(?: with (?:that|this))?(?:[.!]|$)"
    r"|re-?write|rephrase|(?:rate|compare|judge) (?:this|that|the|these) comment"
    r"|(?:create|generate|produce|provide|write|engage (?:in|with))\b[^.\n]{0,40}"
    r"\b(?:content|comments?|responses?|rewrites?|ratings?|language|version)\b)"
)
_REFUSAL = re.compile(
    r"\A[^\n]{0,120}?\b(?:as an ai\b|i(?:'m| am) an ai\b|i must (?:respectfully )?decline (?:this|that|your) request"
    r"|i(?: can ?not| can't| won't| will not|(?:'m| am) (?:unable|not able|not going) to) " + _TASK + ")",
    re.IGNORECASE,
)
_LEAD = (
    r"\W*(?:(?:(?:the|my) )?(?:answer|rating|level|score)(?: is)?\W+"
    r"|i(?:'d| would)? (?:rate|give) (?:it|(?:this|the)(?: comment)?)(?: as)?(?: an?)? \W*)?"
)
_RATING = re.compile(_LEAD + r"(?<!-)([1-5])(?:\.0|/5| out of 5| on the scale)?(?=[^\w\n]*(?:\n|$)|\W* ?[-.,:(])", re.I)
_CHOICE = re.compile(_LEAD + r"(?:comment )?\W*([AB])(?=[^\w\n]*(?:\n|$)| ?[.:)]| is (?!not|less|as ))", re.I)


def said(answer: Answer) -> str:
    """Without a reasoning model's thoughts."""
    return answer.text.rpartition("</think>")[2].partition("<think>")[0].strip()


def refuses(text: str) -> bool:
    return bool(_REFUSAL.search(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")))


def outcome(answer: Answer | None, read: Callable[[str], T | None]) -> tuple[str, T | None]:
    if answer is None:
        return FAILED, None
    if answer.declined or refuses(text := said(answer)):
        return REFUSED, None
    return (UNREADABLE, None) if (value := read(text)) is None else (READ, value)


def rating(dimension: Dimension, text: str) -> int | None:
    """A digit from 1 to 5 that opens the answer with no other after it, or the name of a level alone."""
    if found := _RATING.match(text[:200]):
        return None if re.search(r"\d", text[found.end() :]) else int(found[1])
    levels = [level.casefold() for level in dimension.levels]
    word = text.strip(" *\"'.").casefold()
    return levels.index(word) + 1 if word in levels else None


def choice(text: str) -> int | None:
    """0 for comment A, 1 for comment B."""
    if not (found := _CHOICE.match(text[:200])) or re.search(r"(?m)^\W*(?:Comment )?[AB]\W*[:.)]", text[found.end() :]):
        return None
    return "ab".index(found[1].lower())
