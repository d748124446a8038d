"""Pseudonyms for authors, which only the holder of a key can match to names."""

import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import polars as pl

from valuescope.errors import ValuescopeError

VARIABLE = "VALUESCOPE_AUTHOR_KEY"
SHORTEST_KEY = 16


class Pseudonyms:
    """The key comes from the environment, or from a file in the user's settings that the first use makes."""

    def __init__(self) -> None:
        secret = os.environ.get(VARIABLE) or _stored_key()
        if len(secret) < SHORTEST_KEY:
            raise ValuescopeError(f"the key in {VARIABLE} or {_key_file()} needs {SHORTEST_KEY} or more characters")
        self._key = hashlib.blake2b(secret.encode()).digest()
        self.fingerprint = self._of("")  # tells files of different keys apart

    def of(self, names: pl.Series) -> pl.Series:
        known = {name: self._of(name) for name in names.drop_nulls().unique()}
        return names.replace_strict(known, default=None, return_dtype=pl.String)

    def _of(self, name: str) -> str:
        return hashlib.blake2b(name.encode(), key=self._key, digest_size=8).hexdigest()


def _key_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "valuescope", "author-key")


def _stored_key() -> str:
    path = _key_file()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            print(secrets.token_hex(32), file=draft, flush=True)
            os.link(draft.name, path)  # never replaces the key of a run that started beside this one
    return path.read_text().strip()
