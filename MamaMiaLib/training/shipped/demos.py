"""Each task's demo models: their names, and what trains them into a folder."""

from collections.abc import Callable
from pathlib import Path

from MamaMiaLib.progress import Observer
from MamaMiaLib.tasks import TaskName
from MamaMiaLib.training.shipped import demo_brain
from MamaMiaLib.training.shipped.demo_classifier import train_demo_classifier
from MamaMiaLib.training.shipped.demo_segmenter import train_demo_segmenter


def _train_breast(parent: Path, observer: Observer) -> None:
    train_demo_segmenter(parent / "demo", observer)
    train_demo_classifier(parent / "demo-pcr", observer)


DEMOS: dict[TaskName, tuple[tuple[str, ...], Callable[[Path, Observer], None]]] = {
    "breast": (("demo", "demo-pcr"), _train_breast),
    "brain-mets": (demo_brain.NAMES, demo_brain.train_demo_brain),
}
