import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from MamaMiaLib import CancelledError, MamaMiaError, Observer, add_model
from MamaMiaLib.files import sha256
from MamaMiaLib.importing.download import download_model
from MamaMiaLib.models import catalogue

from support.command import mamamia
from support.models import write_nnunet


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A model's zip on a local server, and in the catalogue."""
    archive = Path(shutil.make_archive(tmp_path / "m", "zip", write_nnunet(tmp_path / "results")))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        entry = {
            "name": "ours",
            "source": "A test",
            "licence": "CC0",
            "terms": "Use freely.",
            "input": "first-post",
            "sha256": sha256(archive),
            "url": f"http://127.0.0.1:{server.server_port}/m.zip",
            "validation": {"cohort": "nobody", "figures": [{"name": "Dice", "value": 0.1}]},
        }
        (tmp_path / "own.json").write_text(json.dumps({"format_version": 1, "models": [entry]}))
        monkeypatch.setenv("MAMAMIA_CATALOGUE", str(tmp_path / "own.json"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield archive
        server.shutdown()


def test_a_download_reports_progress_and_ends_in_the_store(published):
    heard = []

    class Listener(Observer):
        def progress(self, *report):
            heard.append(report)

    card = download_model(catalogue.entry("ours"), Listener()).card
    assert ("Downloading", published.stat().st_size, published.stat().st_size) in heard
    assert (card.input, card.licence) == ("first-post", "CC0")


def test_a_known_zip_needs_no_option(published):
    card = add_model(published).card
    assert (card.name, card.input) == ("ours", "first-post")
    assert str(card.validation) == "Dice 0.10 on nobody"


def test_a_failed_download_leaves_nothing(published, home):
    published.write_bytes(published.read_bytes()[:-1])
    with pytest.raises(MamaMiaError, match="checksum"):
        download_model(catalogue.entry("ours"))
    published.unlink()
    with pytest.raises(MamaMiaError, match="404"):
        download_model(catalogue.entry("ours"))
    assert not list(home.glob("models/*"))


def test_a_cancelled_installation_leaves_nothing(published, home):
    class Impatient(Observer):
        def progress(self, stage, done=0, total=0):
            if (stage, done) == ("Converting the weights", 1):
                raise CancelledError

    with pytest.raises(CancelledError):
        download_model(catalogue.entry("ours"), Impatient())
    assert not list(home.glob("models/*"))


def test_the_terms_must_be_accepted(published):
    assert "--accept-terms" in mamamia("models", "get", "ours", fails=True)
    assert "Added 'ours'" in mamamia("models", "get", "ours", "--accept-terms")


def test_the_baseline_is_explained_not_downloaded():
    output = mamamia("models", "get", "mama-mia-baseline")
    assert "CC BY-NC 4.0" in output
    assert "syn61906708" in output
