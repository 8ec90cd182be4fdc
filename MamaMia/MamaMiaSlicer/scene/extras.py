"""The segments that the user has added to a mask, which count as no label."""

from collections.abc import Sequence

from MamaMiaLib.cohort.versions import Extra
from MamaMiaLib.imaging.grid import NOWHERE
from MamaMiaLib.imaging.volume import Volume
from MamaMiaSlicer.scene.labelmaps import placed, read_segment, write_segment
from MamaMiaSlicer.scene.mask import Mask


def read_extras(mask: Mask) -> list[Extra]:
    """Each with its name, colour and voxels."""
    empty, image = Volume.zeros(mask.case.grid.sliced(NOWHERE)), mask.case.subtraction
    return [
        Extra(one.GetName(), one.GetColor(), read_segment(mask.node, one, image) or empty)
        for one in mask.foreign_segments
    ]


def write_extras(mask: Mask, extras: Sequence[Extra]) -> None:
    """Replace them."""
    segmentation, grid = mask.node.GetSegmentation(), mask.case.grid
    for segment in mask.foreign_segments:
        segmentation.RemoveSegment(segment)
    for extra in extras:
        name = segmentation.AddEmptySegment("", extra.name, extra.colour)
        segmentation.SeparateSegmentLabelmap(name)  # It may overlap the others.
        write_segment(mask.node, name, placed(extra.voxels, grid), grid)
