import os
from pathlib import Path

import pytest
from hypothesis import settings

from MamaMiaLib.cohort.phantoms import write_phantom_cohort
from MamaMiaLib.phantom.generator import make_phantom
from MamaMiaLib.progress import UNOBSERVED, Observer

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


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """Thirty tiny phantoms with one lesion each, in MAMA-MIA's layout. Do not change it."""
    folder = tmp_path_factory.mktemp("cohort")
    write_phantom_cohort(folder, range(30), "tiny", 1, UNOBSERVED)
    return folder


@pytest.fixture
def few(tmp_path):
    """Six tiny phantoms with two lesions each, to do anything with."""
    write_phantom_cohort(tmp_path / "few", range(6), "tiny", 2, UNOBSERVED)
    return tmp_path / "few"


@pytest.fixture
def listener():
    """An observer that remembers."""

    class Listener(Observer):
        def __init__(self):
            self.notes, self.steps = "", []

        def note(self, text):
            self.notes += text + "\n"

        def progress(self, stage, done=0, total=0):
            self.steps.append((stage, done, total))

    return Listener()
