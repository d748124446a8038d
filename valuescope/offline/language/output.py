"""JSON for people to read and edit."""

from pathlib import Path

import msgspec

from valuescope.files import replacing


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def write_json(path: Path, value: object) -> None:
    with replacing(path) as draft:
        draft.write_bytes(as_json(value))
