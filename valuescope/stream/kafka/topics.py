"""A worker's topics. All but the events carry the bundle's id, so that scales of different bundles never meet."""

from dataclasses import dataclass

from valuescope.errors import ValuescopeError
from valuescope.stream.kafka.broker import HOLDS_SCORES, HOLDS_STATE, HOLDS_TEXT, Broker


@dataclass(frozen=True)
class Topics:
    group: str
    partitions: int
    events: str
    dead_letters: str
    scored: str
    scoring_state: str
    monitor_state: str


async def declare(broker: Broker, bundle: str) -> Topics:
    settings = broker.settings
    partitions = await broker.declare(settings.events, settings.partitions, HOLDS_TEXT)
    group = f"{settings.prefix}-{bundle}"
    own = f"{group}-scored", f"{group}-scoring-state", f"{group}-monitor-state"
    for name, config in zip(own, (HOLDS_SCORES, HOLDS_STATE, HOLDS_STATE), strict=True):
        if await broker.declare(name, partitions, config) != partitions:
            raise ValuescopeError(f"{name} and {settings.events} differ in partitions; start again with a new --prefix")
    dead_letters = f"{settings.prefix}-dead-letters"
    await broker.declare(dead_letters, 1, HOLDS_TEXT)
    return Topics(group, partitions, settings.events, dead_letters, *own)
