"""Which model an analysis uses."""

from typing import TYPE_CHECKING

from MamaMiaLib.analysis.options import NO_MODEL
from MamaMiaLib.exam.exam import Exam

if TYPE_CHECKING:
    from MamaMiaLib.models.model import Model


def chosen_model(name: str | None, kind: str, exam: Exam) -> "Model | None":
    """The named model or the store's default, provided that it suits the exam."""
    if name == NO_MODEL:
        return None
    from MamaMiaLib.models.store import ModelStore

    if model := ModelStore().chosen(name, kind, exam.task):
        model.require_suited_to(exam)
    return model
