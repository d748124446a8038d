"""Text as the encoder saw it in training."""

import html
import re

_LINK = re.compile(r"https?://[^\s)\]]+")
_MENTION = re.compile(r"(?<![\w/])/?u/[\w-]+")


def clean(text: str) -> str:
    """Unescape HTML and hide what links and mentions point at.

    >>> clean(" &gt; ask /u/some_name or see [this](http://example.org/a) ")
    '> ask u/someone or see [this](https://link)'
    """
    text = html.unescape(text).strip()
    if "://" in text:
        text = _LINK.sub("https://link", text)
    if "u/" in text:
        text = _MENTION.sub("u/someone", text)
    return text.encode(errors="replace").decode()  # the tokenizer refuses lone surrogates
