"""A stage against a pretend log, for what a real broker cannot be made to do on cue."""

import asyncio
from types import SimpleNamespace

from prometheus_client import CollectorRegistry

from valuescope.stream.kafka import stage


class Log:
    async def ends(self, topic, partitions):
        return dict.fromkeys(partitions, 9)

    async def read(self, topic, partition, start=0, stop=0):
        for offset in range(start, stop):
            yield SimpleNamespace(offset=offset, timestamp=0, value=b"")


class Recorder(stage.Stage):
    checkpoint_every = 10**6

    def __init__(self):
        super().__init__(Log(), "topic", "state", CollectorRegistry())
        self.handled = []

    async def handle(self, message):
        self.handled.append(message.offset)


def test_repeats_gaps_and_silence_from_faust_change_nothing_and_a_stall_is_noticed(monkeypatch):
    async def scenario():
        recorder = Recorder()
        assert recorder.ready()
        recorder.owned = {0}
        for offset in (0, 0, 4, 2, 5):
            await recorder.deliver(stage.Message(0, offset, 0, b""))
        await recorder.tend()
        assert (recorder.handled, recorder.ready(), recorder.healthy()) == (list(range(6)), None, None)
        monkeypatch.setattr(stage, "STALLED_AFTER", 0.05)
        await asyncio.sleep(0.1)
        await recorder.tend()
        assert "stalled" in recorder.healthy()
        monkeypatch.setattr(stage, "UNDELIVERED_AFTER", 0)
        await recorder.tend()
        monkeypatch.setattr(stage, "STALLED_AFTER", 60)
        assert (recorder.handled, recorder.healthy()) == (list(range(9)), None)

    asyncio.run(scenario())
