"""A file or a pipe to its bytes, decompressed."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from valuescope.sources.records import Unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEAD = 64 * 1024
PIECE = 128 * 1024  # a block of zstd
GZIP = b"\x1f\x8b"
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[], Any]] = {
    # Pushshift compresses with a 2 GiB window; pzstd opens with a skippable frame.
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): lambda: zstd.ZstdDecompressor(
        options={zstd.DecompressionParameter.window_log_max: 31}
    ),
    (b"BZh",): bz2.BZ2Decompressor,
    (b"\xfd7zXZ",): lzma.LZMADecompressor,
}


class Broken(Unreadable):
    """A compressed stream that could not be read to its end."""

    def __init__(self, fault: str, size: int) -> None:
        super().__init__(f"{fault} after {size:,} bytes of content; fetch it again")
        self.fault = fault


class Content(io.RawIOBase):
    """Bytes to be read once, as `pieces` or as a file. `head` shows how they start, without a byte-order mark."""

    def __init__(self, rest: Iterator[bytes]) -> None:
        head = b""
        while len(head) < HEAD and (piece := next(rest, b"")):  # a pipe or a first frame may hold only a few bytes
            head += piece
        head = head.removeprefix(codecs.BOM_UTF8)
        self.head = head[:HEAD]
        self.pieces = chain([head], rest)
        self._piece = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._piece.readinto(buffer):
            return size
        self._piece = io.BytesIO(next(self.pieces, b""))
        return self._piece.readinto(buffer)

    def text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BufferedReader(self, HEAD), "utf-8", newline="")


def decompressed(file: io.BufferedIOBase) -> Content:
    content = Content(_pieces(file))
    if content.head.startswith(GZIP):
        return Content(_counted(_pieces(gzip.open(io.BufferedReader(content, HEAD)))))
    for magic, decompressor in _DECOMPRESSORS.items():
        if content.head.startswith(magic):
            return Content(_counted(_streams(content.pieces, decompressor)))
    return content


def _pieces(file: io.BufferedIOBase) -> Iterator[bytes]:
    return iter(lambda: file.read1(PIECE), b"")


def _streams(pieces: Iterator[bytes], new: Callable[[], Any]) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` take a damaged second stream for the end of the file, and say nothing."""
    data = next(pieces)
    while data:
        decompressor = new()
        while not decompressor.eof:
            if decompressor.needs_input and not (data := data or next(pieces, b"")):
                raise EOFError
            piece, data = decompressor.decompress(data, PIECE), b""
            if piece:
                yield piece
        data = decompressor.unused_data or next(pieces, b"")


def _counted(pieces: Iterator[bytes]) -> Iterator[bytes]:
    size = 0
    try:
        for piece in pieces:
            size += len(piece)
            yield piece
    except EOFError as error:
        raise Broken("is cut off", size) from error
    except (OSError, zstd.ZstdError, lzma.LZMAError, zlib.error) as error:
        raise Broken(f"is damaged or cut off ({error})", size) from error
