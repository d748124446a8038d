import sqlite3
from contextlib import closing

import pytest

from valuescope.cli.main import main
from valuescope.offline.language import client
from valuescope.offline.language.cache import Cache


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    monkeypatch.delenv(client.KEY, raising=False)


@pytest.fixture
def cache():
    with closing(sqlite3.connect(":memory:")) as database:
        yield Cache(database)


@pytest.fixture
def run(tmp_path):
    """A command that asks the server at `url`, and writes to `out`."""

    def run(url, *arguments, out=tmp_path / "out", model="scripted"):
        return main([*map(str, arguments), "--server", url, "--model", model, "-o", str(out)])

    return run
