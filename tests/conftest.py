import os
from functools import cache, partial

import pytest
from platformdirs import user_cache_path

from auditor.runtimes.docker.engine import NoEngine, connect
from tests.support import command
from tests.support.index import OwnIndex

# Apart from the user's own cache, and kept between runs: it holds downloads and little else.
os.environ["AUDITOR_CACHE"] = str(user_cache_path("auditor-tests"))
os.environ.pop("AUDITOR_DEBUG", None)
# Or each of the many runs of the command would compile it anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("long"))


@cache
def _engine_answers():
    try:
        connect().close()
    except NoEngine:
        return False
    return True


@pytest.fixture(scope="session")
def engine():
    """Where an engine answers, the tests that need one run."""
    if not _engine_answers():
        pytest.skip("no Docker engine answers")
    client = connect()
    yield client
    client.close()


@pytest.fixture(scope="session")
def best_runtime():
    return "docker" if _engine_answers() else "local"


@pytest.fixture
def auditor(tmp_path):
    return partial(command.run, tmp_path)


@pytest.fixture
def own_index():
    index = OwnIndex()
    yield index
    index.shutdown()
    index.server_close()
