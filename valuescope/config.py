"""Settings, from a TOML file, the environment and the command line."""

import os
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from valuescope.errors import ValuescopeError
from valuescope.events import MAX_NOTE, Note

ENVIRONMENT = "VALUESCOPE_"
WebAddress = Annotated[str, Meta(pattern=r"^https?://[^\s/]\S*$")]


class DatedNote(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    community: str
    date: date
    text: Annotated[str, Meta(min_length=1, max_length=MAX_NOTE)]

    def event(self) -> Note:
        midnight = datetime(self.date.year, self.date.month, self.date.day, tzinfo=UTC)
        return Note(self.community, int(midnight.timestamp()), self.text)


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """docs/configuration.md explains each."""

    bundle: str | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 9464
    ingest_port: Annotated[int, Meta(ge=0, le=65535)] = 9465
    state: str = "valuescope-state"

    false_alerts_per_year: Annotated[float, Meta(ge=0.01, le=100)] = 1.0
    public_url: WebAddress | None = None
    alertmanager_url: WebAddress | None = None
    notify_url: str | None = None
    notes: tuple[DatedNote, ...] = ()

    broker: Annotated[str, Meta(pattern=r"^[\w.:\[\]-]+:\d{1,5}(,[\w.:\[\]-]+:\d{1,5})*$")] = "127.0.0.1:9092"
    prefix: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,200}$")] = "valuescope"
    partitions: Annotated[int, Meta(ge=1, le=256)] = 8
    kafka_tls: bool = False
    kafka_ca_file: str | None = None
    kafka_certificate_file: str | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_username: str | None = None
    kafka_password: str | None = None

    reddit_client_id: str | None = None
    reddit_client_secret: str | None = None
    reddit_user_agent: str | None = None
    reddit_url: WebAddress | None = None
    reddit_requests_per_minute: Annotated[int, Meta(ge=3, le=60_000)] = 90
    reddit_poll_seconds: Annotated[float, Meta(gt=0, le=3600)] = 15

    def __post_init__(self) -> None:
        if self.alertmanager_url and self.notify_url:
            raise ValueError("set alertmanager_url or notify_url, not both: every alert would come twice")
        if bool(self.kafka_username) != bool(self.kafka_password):
            raise ValueError("kafka_username and kafka_password go together")
        clear = self.kafka_username and self.kafka_sasl_mechanism == "PLAIN"
        if not self.kafka_tls and (clear or self.kafka_ca_file or self.kafka_certificate_file):
            raise ValueError("certificates and PLAIN passwords need kafka_tls = true")

    def __repr__(self) -> str:
        return "Config(...)"  # it holds secrets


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
