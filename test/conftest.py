import os
import signal
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from support.fleet import fleet  # noqa: F401
from support.preload import import_everything
from support.ref_formats import ref_format  # noqa: F401
from support.sandbox import Sandbox, isolate

# Seeded, and with no deadline: a slow machine must not fail a test.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts a background job deaf to Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

if "WARM_SERVER" in os.environ:
    # The tests that kill a command at each of its steps fork this process hundreds of times.
    import_everything()


@pytest.fixture(autouse=True)
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with patch.dict(os.environ):
        isolate(folder)
        yield folder


@pytest.fixture
def repo(tmp_path):
    return Sandbox(tmp_path / "repo")
