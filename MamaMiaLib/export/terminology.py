"""What the labels are called: in words, and in SNOMED CT codes."""

from collections.abc import Iterable

from MamaMiaLib.lesions.labels import OTHER, PRIMARY
from MamaMiaLib.tasks import Concept, Task

NAMES = {PRIMARY: "Primary tumour", OTHER: "Other findings"}
SEGMENT_IDS = {PRIMARY: "PrimaryTumour", OTHER: "OtherFindings"}
CATEGORY = ("49755003", "Morphologically Altered Structure")
_MASS = ("4147007", "Mass")
_SIDES = {
    frozenset({"left"}): ("7771000", "Left"),
    frozenset({"right"}): ("24028007", "Right"),
    frozenset({"left", "right"}): ("51440002", "Right and left"),
}


def type_of(label: int, task: Task) -> Concept:
    """What a label's lesions are."""
    return task.tumour if label == PRIMARY else _MASS


def laterality(sides: Iterable[str | None], task: Task) -> Concept | None:
    """The code for lesions on these sides of a paired organ, if any side is known."""
    return _SIDES.get(frozenset(filter(None, sides))) if task.paired else None


def slicer_terminology(label: int, task: Task, sides: Iterable[str | None] = ()) -> str:
    """A label's entry in Slicer's notation, for lesions on these sides."""

    def code(concept: Concept | None) -> str:
        return "^".join(("SCT", *concept)) if concept else "^^"

    kind = map(code, (CATEGORY, type_of(label, task), None))
    place = map(code, (task.organ, laterality(sides, task)))
    contexts = ("Segmentation category and type", "Anatomic codes")
    first, second = (f"{context} - DICOM master list" for context in contexts)
    return "~".join((first, *kind, second, *place))
