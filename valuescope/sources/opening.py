"""A file or a pipe to its bytes, decompressed."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from valuescope.sources.records import Unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEAD = 64 * 1024
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[Any], Any]] = {
    # Pushshift compresses with a 2 GiB window; pzstd opens with a skippable frame.
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): lambda file: zstd.open(
        file, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
    (b"\x1f\x8b",): gzip.open,
    (b"BZh",): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
}


def decompressed(file: io.BufferedIOBase) -> tuple[bytes, io.BufferedReader]:
    """The first `HEAD` bytes of the content, and a reader of all of it."""
    head, whole = _peeked(file)
    for magic, decompress in _DECOMPRESSORS.items():
        if head.startswith(magic):
            return _peeked(_Counted(decompress(whole)))
    return head, whole


def _peeked(file: Any) -> tuple[bytes, io.BufferedReader]:
    """`peek` alone would see only what a pipe or a first frame happens to hold."""
    reader = io.BufferedReader(file) if isinstance(file, _Counted) else file
    head = reader.read(HEAD)
    return head, io.BufferedReader(_Rejoined(head, reader), HEAD)


class _Rejoined(io.RawIOBase):
    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto(buffer)


class _Counted(io.RawIOBase):
    """A decompressor whose errors say how far it got."""

    def __init__(self, source: io.BufferedIOBase) -> None:
        self._source, self._lines, self._bytes = source, 0, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._source.readinto1(buffer)
        except (EOFError, OSError, zstd.ZstdError, lzma.LZMAError, zlib.error) as error:
            reached = f"after {self._lines:,} lines ({self._bytes:,} bytes, decompressed)"
            fault = f"is cut off {reached}" if isinstance(error, EOFError) else f"is damaged {reached}: {error}"
            raise Unreadable(f"{fault}; fetch it again") from error
        self._bytes += size
        self._lines += int(np.count_nonzero(np.frombuffer(buffer, np.uint8, size) == ord("\n")))
        return size
