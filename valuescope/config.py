"""Settings for alerts, from a TOML file and the environment."""

import os
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

import msgspec

from valuescope.errors import ValuescopeError
from valuescope.events import MAX_NOTE, Note

ENVIRONMENT = "VALUESCOPE_"
WebAddress = Annotated[str, msgspec.Meta(pattern=r"^https?://[^\s/]\S*$")]


class DatedNote(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    community: str
    date: date
    text: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NOTE)]

    def event(self) -> Note:
        midnight = datetime(self.date.year, self.date.month, self.date.day, tzinfo=UTC)
        return Note(self.community, int(midnight.timestamp()), self.text)


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    false_alerts_per_year: Annotated[float, msgspec.Meta(ge=0.01, le=100)] = 1.0
    public_url: WebAddress | None = None
    alertmanager_url: WebAddress | None = None
    notify_url: str | None = None
    notes: tuple[DatedNote, ...] = ()

    def __repr__(self) -> str:
        return "Config(...)"  # its addresses can hold passwords


def load(path: Path | None = None, **overrides: object) -> Config:
    """An override that is not None beats the environment, which beats the file."""
    try:
        values = msgspec.toml.decode(path.read_text(encoding="utf-8-sig")) if path else {}
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValuescopeError(f"{path} is not UTF-8 TOML: {error}") from error
    for name in Config.__struct_fields__:
        if value := os.environ.get(ENVIRONMENT + name.upper()):
            values[name] = value
    values |= {name: value for name, value in overrides.items() if value is not None}
    try:
        return msgspec.convert(values, Config, strict=False)
    except msgspec.ValidationError as error:
        raise ValuescopeError(f"a setting is wrong: {error}") from error
