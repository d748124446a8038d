from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from tests.dashboards import story
from tests.support import services
from valuescope.cli.main import main


@dataclass
class Replayed:
    folder: Path
    monitored: object


@pytest.fixture(scope="session")
def replayed(tmp_path_factory):
    services.program("promtool")
    folder = tmp_path_factory.mktemp("replayed")
    dimensions, table = story.replayed(folder)
    assert main(["backfill", str(folder / "replay")]) == 0
    return Replayed(folder / "replay", partial(story.monitored, dimensions, table))
