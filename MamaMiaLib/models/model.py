"""A model on disk: a folder with a card and weights."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.files import digest, read_json, sha256, write_json
from MamaMiaLib.models.card import CARD_FILE, FORMAT_VERSION, Card, Weights
from MamaMiaLib.phantom.marker import is_phantom

T = TypeVar("T")


def parse(shape: type[T], content: object, source: object) -> T:
    """Build a dataclass from plain data, or say which field of `source` is wrong."""
    try:
        return TypeAdapter(shape).validate_python(content)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "content"
        raise MamaMiaError(f"{source} is not valid ({where}: {problem['msg']}).") from error


@dataclass(frozen=True)
class Model:
    """A card, and the folder that its weights are in."""

    card: Card = field(hash=False)
    folder: Path

    @classmethod
    def open(cls, folder: Path) -> "Model":
        """Read the card in a folder."""
        content = read_json(folder / CARD_FILE)
        if content.get("format_version") != FORMAT_VERSION:
            raise MamaMiaError(
                f"The model in {folder} has format {content.get('format_version')}, but this "
                f"MamaMia reads format {FORMAT_VERSION}. Update MamaMia."
            )
        return cls(parse(Card, content, folder / CARD_FILE), folder)

    def write_card(self) -> None:
        """Write the card into the folder."""
        write_json(self.folder / CARD_FILE, asdict(self.card))

    def checked_weights(self) -> list[Path]:
        """The files of weights, after comparing each with its recorded checksum."""
        paths = [self.folder / item.file for item in self.card.weights]

        def is_intact(path: Path, item: Weights) -> bool:
            return path.is_file() and (not item.sha256 or sha256(path) == item.sha256)

        with ThreadPoolExecutor() as pool:
            verdicts = list(pool.map(is_intact, paths, self.card.weights))
        for intact, item in zip(verdicts, self.card.weights, strict=True):
            if not intact:
                raise MamaMiaError(
                    f"The model '{self.card.name}' is damaged: {item.file} is missing or has "
                    "changed. Remove the model and add it again."
                )
        return paths

    @property
    def identity(self) -> str:
        """What changes with anything that bears on its results: weights, input or calibration."""
        return digest(asdict(self.card))

    def require_task(self, task: str) -> None:
        """Refuse a task that the model is not for."""
        if self.card.task != task:
            raise MamaMiaError(
                f"The model '{self.card.name}' is for the task {self.card.task}, not {task}. "
                "Choose another model, or that task (--task)."
            )

    def require_suited_to(self, exam: Exam) -> None:
        """Refuse an exam on which the model's answer would mean nothing."""
        self.require_task(exam.task)
        if self.card.phantoms_only and not is_phantom(exam):
            raise MamaMiaError(
                f"The model '{self.card.name}' was trained on synthetic phantoms only, so its "
                "answer on any other exam would mean nothing. Use a model trained on patients, "
                "or segment with no model from a point or a box."
            )

    def summary(self) -> dict[str, Any]:
        """What a user needs to know to choose the model, as plain data."""
        card = self.card
        return {
            "name": card.name,
            "kind": card.kind,
            "task": card.task,
            "input": card.input,
            "members": len(card.weights),
            "orientation": card.orientation,
            "licence": card.licence,
            "source": card.source,
            "validation": str(card.validation) if card.validation else None,
            "phantoms_only": card.phantoms_only,
            "checksum": card.checksum,
        }
