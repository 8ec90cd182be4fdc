"""Fetching a catalogue model: the only use of the network, and only when asked."""

import pooch

from MamaMiaLib.atomic import scratch_in
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.importing.installation import add_model
from MamaMiaLib.models.catalogue import Entry
from MamaMiaLib.models.model import Model
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.progress import UNOBSERVED, Observer


class _ProgressBar:
    """Passes what pooch tells a progress bar on to an observer."""

    def __init__(self, observer: Observer) -> None:
        self.observer, self.done, self.total = observer, 0, 0

    def update(self, count: int) -> None:
        self.done += count
        self.observer.progress("Downloading", min(self.done, self.total), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def download_model(entry: Entry, observer: Observer = UNOBSERVED) -> Model:
    """Download a model, check it and add it to the store. A failure leaves nothing behind."""
    if entry.url is None:
        raise MamaMiaError(f"'{entry.name}' has no public address. {entry.instructions}")
    store = ModelStore()
    store.require_free(entry.name)
    with scratch_in(store.folder) as scratch:
        archive = scratch / f"{entry.name}.zip"
        download = pooch.HTTPDownloader(_ProgressBar(observer), chunk_size=2**20, timeout=30)
        try:
            download(entry.url, str(archive), None)
        except OSError as error:
            raise MamaMiaError(
                f"The download from {entry.url} failed ({error}). Try again, or fetch the file "
                "another way and add it with 'mamamia models add'."
            ) from error
        if not entry.is_of(archive):
            raise MamaMiaError(
                f"The file from {entry.url} does not have the catalogue's checksum, so it was "
                "discarded. Try again; a proxy may have altered it."
            )
        return add_model(archive, name=entry.name, observer=observer)
