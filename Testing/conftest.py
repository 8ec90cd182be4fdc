import os
from pathlib import Path

import pytest
from hypothesis import settings

from MamaMiaLib.phantom.generator import make_phantom

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has an empty model store of its own."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("MAMAMIA_HOME", str(folder))
    monkeypatch.delenv("MAMAMIA_CATALOGUE", raising=False)
    return folder


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("MAMAMIA_TEST_DATA"):
        pytest.skip("MAMAMIA_TEST_DATA does not name the folder of public data")
    return Path(os.environ["MAMAMIA_TEST_DATA"])


@pytest.fixture(scope="session")
def phantom():
    """A large washout lesion on the right, and a small one on the left."""
    return make_phantom(0)
