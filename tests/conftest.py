import os

import pytest
from hypothesis import settings

from tests.support import services
from valuescope.models.bundle import Bundle
from valuescope.models.scorer import Scorer

os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # torch's threads would spin against the services under test
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def scorer():
    return Scorer(Bundle.load(), "cpu")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with services.Kafka(tmp_path_factory.mktemp("kafka")) as started:
        yield started


@pytest.fixture
def broker(kafka):
    return kafka.address
