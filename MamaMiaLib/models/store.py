"""The user's models. Each is one folder, which appears and disappears in a single step."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from MamaMiaLib.atomic import move_into_place, scratch_in
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.models.card import CARD_FILE
from MamaMiaLib.models.model import Model
from MamaMiaLib.resources import BUNDLED_MODELS

_NAME = re.compile(r"\w([\w .+-]{0,62}\w)?")
_KINDS = {
    "segmentation": "a segmentation model",
    "pcr": "a pCR model",
    "stripping": "a skull stripper",
}
_OPTIONS = {"segmentation": "--model", "pcr": "--pcr-model", "stripping": "--strip-model"}


def home() -> Path:
    """Where MamaMia keeps a user's data: MAMAMIA_HOME, or the system's usual place."""
    return Path(os.environ.get("MAMAMIA_HOME") or platformdirs.user_data_dir("MamaMia", False))


class ModelStore:
    """The models that the user added, and those that ship with MamaMia."""

    def __init__(self) -> None:
        self.folder = home().expanduser() / "models"

    def folders(self) -> dict[str, Path]:
        """Every model's folder, by name."""
        return {
            card.parent.name: card.parent
            for root in (self.folder, BUNDLED_MODELS)
            for card in sorted(root.glob(f"[!.]*/{CARD_FILE}"))
        }

    def get(self, name: str, kind: str) -> Model:
        """The model of this name, or in this folder, if it is of this kind."""
        folder = self.folders().get(name, Path(name))
        if not (folder / CARD_FILE).is_file():
            raise MamaMiaError(
                f"There is no model '{name}'. The store has: {', '.join(self.folders())}. "
                "Add one with 'mamamia models add'."
            )
        model = Model.open(folder)
        if (found := model.card.kind) != kind:
            raise MamaMiaError(f"'{name}' is {_KINDS[found]}, but {_KINDS[kind]} is needed here.")
        return model

    def default(self, kind: str, task: str = "breast") -> Model | None:
        """The user's only model of a kind for a task. One trained on phantoms is no default."""
        models = [
            model
            for model in map(Model.open, self.folders().values())
            if (model.card.kind, model.card.task) == (kind, task) and not model.card.phantoms_only
        ]
        if len(models) > 1:
            raise MamaMiaError(
                f"The store has several {kind} models: "
                f"{', '.join(model.card.name for model in models)}. "
                f"Choose one with {_OPTIONS[kind]}."
            )
        return models[0] if models else None

    def chosen(self, name: str | None, kind: str, task: str) -> Model | None:
        """The named model or, with no name, the default."""
        return self.default(kind, task) if name is None else self.get(name, kind)

    def require_free(self, name: str) -> None:
        """Stop unless a new model can have this name."""
        if not _NAME.fullmatch(name) or name.casefold() == "none":
            raise MamaMiaError(
                f"A model cannot be called '{name}'. Use up to 64 letters, digits, dots and dashes."
            )
        if name.casefold() in map(str.casefold, self.folders()):
            raise MamaMiaError(
                f"There is a model '{name}' already. Remove it first or choose another name."
            )

    @contextmanager
    def adding(self, name: str) -> Iterator[Path]:
        """An empty folder, which becomes the model of this name when the block succeeds."""
        self.require_free(name)
        with scratch_in(self.folder) as scratch:
            (scratch / name).mkdir()
            yield scratch / name
            self.require_free(name)
            move_into_place(scratch / name, self.folder / name)

    def remove(self, name: str) -> None:
        """Delete a model that the user added, even a damaged one."""
        folder = self.folders().get(name)
        if folder is None:
            raise MamaMiaError(f"There is no model '{name}'. See 'mamamia models list'.")
        if folder.parent != self.folder:
            raise MamaMiaError(f"'{name}' ships with MamaMia and cannot be removed.")
        with scratch_in(self.folder) as scratch:
            move_into_place(folder, scratch / name)
