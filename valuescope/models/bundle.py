"""A bundle: the folder that holds everything needed to score a comment. Loading one runs no code from it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from valuescope.errors import ValuescopeError
from valuescope.events import Dimension

FORMAT = 1
SHIPPED = Path(__file__).parent / "default"
MANIFEST, ENCODER, TOKENIZER = "bundle.json", "encoder.onnx", "tokenizer.json"
NORMNESS, PREFERENCE, CARD = "normness.safetensors", "preference.safetensors", "README.md"


class Manifest(msgspec.Struct):
    """`dimensions` lists those of the normness head in its order, then the one that ranks length."""

    format: int
    max_tokens: int
    dimensions: list[Dimension]
    measurements: dict[str, dict] = {}


class _Versioned(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    normness: dict[str, np.ndarray]  # weight, bias, quantiles
    preference: dict[str, np.ndarray]  # as `preference.Heads` describes

    @classmethod
    def load(cls, folder: Path | str | None = None) -> "Bundle":
        folder = Path(folder or SHIPPED)
        for name in (MANIFEST, ENCODER, TOKENIZER, NORMNESS, PREFERENCE):
            if not (folder / name).is_file():
                raise ValuescopeError(f"{folder} is not a bundle: it has no {name}")
        try:
            raw = (folder / MANIFEST).read_bytes()
            if (found := msgspec.json.decode(raw, type=_Versioned).format) != FORMAT:
                raise ValuescopeError(f"{folder} has bundle format {found}; this release reads format {FORMAT}")
            heads = [safetensors.numpy.load_file(folder / name) for name in (NORMNESS, PREFERENCE)]
            return cls(folder, msgspec.json.decode(raw, type=Manifest), *heads)
        except (msgspec.DecodeError, safetensors.SafetensorError) as error:
            raise ValuescopeError(f"the bundle in {folder} is damaged: {error}") from error

    @property
    def dimensions(self) -> list[Dimension]:
        return self.manifest.dimensions

    @cached_property
    def id(self) -> str:
        """A digest of the files that decide scores."""
        digest = hashlib.sha256(msgspec.json.encode([self.manifest.max_tokens, [d.name for d in self.dimensions]]))
        for name in (ENCODER, TOKENIZER, NORMNESS, PREFERENCE):
            with (self.folder / name).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:12]

    def save(self) -> None:
        """Write the manifest and the heads beside the encoder and the tokenizer."""
        (self.folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n")
        for name, head in ((NORMNESS, self.normness), (PREFERENCE, self.preference)):
            arrays = {key: np.ascontiguousarray(value, np.float32) for key, value in head.items()}
            (self.folder / name).write_bytes(safetensors.numpy.save(arrays))
