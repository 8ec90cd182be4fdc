"""What the labels are called: in words, and in SNOMED CT codes."""

from collections.abc import Iterable

from MamaMiaLib.lesions.labels import OTHER, PRIMARY

#: A code and its meaning.
Concept = tuple[str, str]

NAMES = {PRIMARY: "Primary tumour", OTHER: "Other findings"}
SEGMENT_IDS = {PRIMARY: "PrimaryTumour", OTHER: "OtherFindings"}
CATEGORY = ("49755003", "Morphologically Altered Structure")
TYPES = {PRIMARY: ("86049000", "Neoplasm, Primary"), OTHER: ("4147007", "Mass")}
BREAST = ("76752008", "Breast")
_SIDES = {
    frozenset({"left"}): ("7771000", "Left"),
    frozenset({"right"}): ("24028007", "Right"),
    frozenset({"left", "right"}): ("51440002", "Right and left"),
}


def laterality(sides: Iterable[str | None]) -> Concept | None:
    """The code for lesions on these sides, if any side is known."""
    return _SIDES.get(frozenset(filter(None, sides)))


def slicer_terminology(label: int, sides: Iterable[str | None] = ()) -> str:
    """A label's entry in Slicer's notation, for lesions on these sides."""

    def code(concept: Concept | None) -> str:
        return "^".join(("SCT", *concept)) if concept else "^^"

    kind = map(code, (CATEGORY, TYPES[label], None))
    place = map(code, (BREAST, laterality(sides)))
    contexts = ("Segmentation category and type", "Anatomic codes")
    first, second = (f"{context} - DICOM master list" for context in contexts)
    return "~".join((first, *kind, second, *place))
