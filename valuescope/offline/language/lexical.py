"""The lexical filter: from a model's answer to the rewrite in it, if there is one."""

import html
import re

from valuescope.offline.language import answers
from valuescope.offline.language.client import Answer

REFUSED, CUT, EMPTY, UNCHANGED = REASONS = "refused", "cut short", "only a preamble", "unchanged"
_WORK = r"(?:re-?writ\w+|rewrote|rephras\w+|reword\w+|(?:new|revised|updated|original) (?:comment|version))"
_PREAMBLE = re.compile(
    r"\A[\s*#]*(?:(?:(?:sure(?: thing)?|certainly|of course|okay|ok|absolutely|alright)[,.!]\s+)?"
    rf"here(?:['\u2019]s| is) [^\n:]{{0,80}}\b(?:{_WORK}|version|(?<!your )comment)\b[^\n:]{{0,120}}(?::|[.!](?=\n))"
    rf"|(?:(?:the|my|a) )?(?:{_WORK}(?: (?:comment|version|text))?|answer|response|comment|output)"
    r"(?: \([^\n)]{0,60}\))?(?: (?:is|would be|could be))?\**:)(?:\*+(?=\s|\Z))?\s*",
    re.IGNORECASE,
)
_AFTERWORD = re.compile(
    r"\n\n[(*\[]*(?:(?:note:|explanation:|i(?:['\u2019]ve| have)? (?:kept|tried|made|changed)|(?:in )?this |the )"
    rf"[^\n]{{0,200}}\b(?:{_WORK} (?:comment|version|text)|(?:this|the|my) rewrite|(?:new|original) comment)\b"
    r"|let me know if you(?:['\u2019]d like| need| want) [^\n]{0,40}\b(?:changes|adjust\w*|version)\b)[^\n]*\Z",
    re.IGNORECASE,
)
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_TAGGED = re.compile(r"</?comment>", re.IGNORECASE)
_QUOTED = re.compile(r'\A["\u201c]([^"\u201c\u201d]*)["\u201d]\Z')


def extract(answer: Answer, original: str) -> tuple[str, str | None]:
    """The rewrite with all its paragraphs, and why to remove it. What the original does too is no fault."""
    text = _TAGGED.sub("", answers.said(answer)).strip()
    if answer.declined or (answers.refuses(text) and not answers.refuses(original)):
        return text, REFUSED
    if answer.cut:
        return text, CUT
    for wrapping, kept in ((_PREAMBLE, ""), (_AFTERWORD, ""), (_QUOTED, r"\1")):
        if not wrapping.search(original):
            text = wrapping.sub(kept, text).strip()
    if not text:
        return text, EMPTY
    return text, UNCHANGED if _words(text) == _words(original) else None


def _words(text: str) -> list[str]:
    """Models straighten quotes even as they copy."""
    return html.unescape(text).translate(_STRAIGHT).split()
