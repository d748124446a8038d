"""A worker's topics. All but the events carry the bundle's id, so that scales of different bundles never meet."""

import zlib
from dataclasses import dataclass

from valuescope.errors import ValuescopeError
from valuescope.events import community_key
from valuescope.stream.kafka.broker import HOLDS_SCORES, HOLDS_STATE, HOLDS_TEXT, Broker


@dataclass(frozen=True)
class Topics:
    group: str
    partitions: int
    scored: str
    scoring_state: str
    monitor_state: str


def home(community: str, partitions: int) -> int:
    """The partition of the scored topic that holds a community."""
    return zlib.crc32(community_key(community).encode()) % partitions


async def declare(broker: Broker, bundle: str) -> Topics:
    partitions = await broker.declare(broker.events, broker.config.partitions, HOLDS_TEXT)
    group = f"{broker.config.prefix}-{bundle}"
    own = f"{group}-scored", f"{group}-scoring-state", f"{group}-monitor-state"
    for name, config in zip(own, (HOLDS_SCORES, HOLDS_STATE, HOLDS_STATE), strict=True):
        if await broker.declare(name, partitions, config) != partitions:
            raise ValuescopeError(f"{name} and {broker.events} differ in partitions; start again with a new --prefix")
    await broker.declare(broker.dead_letters, 1, HOLDS_TEXT)
    return Topics(group, partitions, *own)
