"""Checkpoints in a topic, so that a worker needs no disk and any worker can take over a partition."""

import asyncio
import io
import uuid
import zlib
from collections import defaultdict

import msgspec
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from valuescope.errors import ValuescopeError
from valuescope.schema import MAX_BYTES
from valuescope.stream.kafka.broker import Broker

FORMAT = 1
PIECE_BYTES = MAX_BYTES * 99 // 100  # data that does not compress grows a little


class Piece(msgspec.Struct):
    format: int
    checkpoint: str
    position: int
    pieces: int
    data: bytes


async def save(broker: Broker, topic: str, partition: int, position: int, state: bytes) -> None:
    """Store state in pieces, and only then delete what came before it."""
    name, starts = uuid.uuid4().hex, range(0, max(len(state), 1), PIECE_BYTES)
    deflater = zlib.compressobj(1)

    def deflate(start: int) -> bytes:
        """One piece at a time, since a worker may be near its memory's limit."""
        data = deflater.compress(state[start : start + PIECE_BYTES])
        data += deflater.flush(zlib.Z_FINISH if start == starts[-1] else zlib.Z_SYNC_FLUSH)
        return msgspec.msgpack.encode(Piece(FORMAT, name, position, len(starts), data))

    offsets: list[int] = []
    for start in starts:
        offsets += await broker.send(topic, [(partition, await asyncio.to_thread(deflate, start))])
    await broker.admin.delete_records({TopicPartition(topic, partition): RecordsToDelete(offsets[0])})


async def load(broker: Broker, topic: str, partition: int) -> tuple[int, bytes] | None:
    """The position and state of the furthest checkpoint that has all its pieces."""
    found: dict[str, list[Piece]] = defaultdict(list)
    async for record in broker.read(topic, partition):
        if (version := msgspec.msgpack.decode(record.value)["format"]) != FORMAT:
            raise ValuescopeError(f"{topic} has state format {version}; this release reads format {FORMAT}")
        piece = msgspec.msgpack.decode(record.value, type=Piece)
        found[piece.checkpoint].append(piece)
    whole = [pieces for pieces in found.values() if len(pieces) == pieces[0].pieces]
    if not whole:
        return None
    pieces = max(reversed(whole), key=lambda pieces: pieces[0].position)
    return pieces[0].position, await asyncio.to_thread(_inflate, pieces)


def _inflate(pieces: list[Piece]) -> bytes:
    """Lets go of each piece as it is used."""
    inflater, state = zlib.decompressobj(), io.BytesIO()
    for piece in pieces:
        state.write(inflater.decompress(piece.data))
        piece.data = b""
    return state.getvalue()
