"""JSON for people to read and edit."""

from pathlib import Path

import msgspec

from valuescope.files import replacing


def write_json(path: Path, value: object) -> None:
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
