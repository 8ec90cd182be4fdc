"""SNOMED CT codes for the segments, in Slicer's notation."""

from MamaMiaLib.lesions.labels import OTHER, PRIMARY

_TYPES = {PRIMARY: "SCT^86049000^Neoplasm, Primary", OTHER: "SCT^4147007^Mass"}
_SIDES = {
    frozenset({"left"}): "SCT^7771000^Left",
    frozenset({"right"}): "SCT^24028007^Right",
    frozenset({"left", "right"}): "SCT^51440002^Right and left",
}
_NONE = "^^"


def terminology(label: int, sides: set[str | None]) -> str:
    """A label's entry, for lesions on these sides."""
    fields = (
        "Segmentation category and type - DICOM master list",
        "SCT^49755003^Morphologically Altered Structure",
        _TYPES[label],
        _NONE,
        "Anatomic codes - DICOM master list",
        "SCT^76752008^Breast",
        _SIDES.get(frozenset(filter(None, sides)), _NONE),
    )
    return "~".join(fields)
