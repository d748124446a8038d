import pytest
from hypothesis import settings

from tests.support import services
from valuescope.models.bundle import Bundle
from valuescope.models.scorer import Scorer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def scorer():
    return Scorer(Bundle.load(), "cpu")


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with services.kafka(tmp_path_factory.mktemp("kafka")) as address:
        yield address
