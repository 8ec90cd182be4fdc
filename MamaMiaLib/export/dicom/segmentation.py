"""DICOM SEG, with a segment for each lesion."""

import copy

import highdicom
import numpy as np
import pydicom
from pydicom.sr.coding import Code

from MamaMiaLib import __version__
from MamaMiaLib.analysis.pipeline import Analysis
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.export import terminology
from MamaMiaLib.export.dicom.codes import label_of, new_series, side_of, snomed
from MamaMiaLib.export.dicom.sources import Sources
from MamaMiaLib.export.wording import lesion_names
from MamaMiaLib.imaging.orientation import on_grid
from MamaMiaLib.lesions.findings import Lesion
from MamaMiaLib.lesions.labels import COLOURS, lesion_parts
from MamaMiaLib.provenance import Provenance
from MamaMiaLib.tasks import Task

_SERIES_NUMBER = 9001
_FAMILIES = {
    "model": Code("123110", "DCM", "Artificial Intelligence"),
    "threshold": Code("123105", "DCM", "Histogram Analysis"),
}


def segmentation_of(analysis: Analysis, sources: Sources) -> highdicom.seg.Segmentation:
    """Segment n is the analysis's nth lesion. Each frame refers to the image that it lies on."""
    lesions, task = analysis.findings.lesions, analysis.exam.does
    is_enhanced = "PerFrameFunctionalGroupsSequence" in sources.headers[0]
    names = lesion_names([lesion.primary for lesion in lesions], task)
    segmentation = highdicom.seg.Segmentation(
        source_images=[_only_the_phase(sources)] if is_enhanced else sources.headers,
        pixel_array=_numbered(analysis, sources),
        segmentation_type="BINARY",
        segment_descriptions=[
            _description(number, *named, analysis.provenance, task)
            for number, named in enumerate(zip(names, lesions, strict=True), 1)
        ],
        content_label="LESIONS",
        content_description=f"{task.organ[1]} lesions",
        content_creator_name="MamaMia^",
        **new_series(_SERIES_NUMBER, "lesions"),
    )
    for frame in segmentation.PerFrameFunctionalGroupsSequence if is_enhanced else ():
        source = frame.DerivationImageSequence[0].SourceImageSequence[0]
        source.ReferencedFrameNumber = sources.frames[source.ReferencedFrameNumber - 1] + 1
    return segmentation


def _only_the_phase(sources: Sources) -> pydicom.Dataset:
    """A multi-frame header without the other phases, whose frames lie in the same places."""
    if len(sources.headers) > 1:
        raise MamaMiaError(
            "The first post-contrast phase is spread over several multi-frame files, to which "
            "MamaMia cannot refer. Export the exam as classic DICOM."
        )
    header = copy.deepcopy(sources.headers[0])
    frames = [header.PerFrameFunctionalGroupsSequence[index] for index in sources.frames]
    header.PerFrameFunctionalGroupsSequence, header.NumberOfFrames = frames, len(frames)
    return header


def _numbered(analysis: Analysis, sources: Sources) -> np.ndarray:
    """The mask in the images' own order, with each lesion's number in its voxels."""
    labels, lesions = on_grid(analysis.mask, sources.grid, labels=True), analysis.findings.lesions
    numbered = np.zeros(labels.grid.shape, np.min_scalar_type(len(lesions)))
    inner = labels.grid.indices([lesion.inner_point for lesion in lesions]).round().astype(int)
    numbered[*inner.T] = np.arange(1, len(lesions) + 1)
    for _, (region, voxels) in lesion_parts(labels.array, analysis.exam.does):
        numbered[region][voxels] = numbered[region][voxels].max()
    return numbered


def _description(
    number: int, name: str, lesion: Lesion, made: Provenance, task: Task
) -> highdicom.seg.SegmentDescription:
    algorithm = None
    if family := _FAMILIES.get(made.derived_from or made.method):
        parameters = {"model": made.model_checksum[:12]} if made.model_checksum else None
        algorithm = highdicom.AlgorithmIdentificationSequence(
            "MamaMia", family, __version__, parameters=parameters
        )
    red, green, blue = (round(255 * share) for share in COLOURS[label_of(lesion, task)])
    description = highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=name,
        segmented_property_category=snomed(terminology.CATEGORY),
        segmented_property_type=snomed(terminology.type_of(label_of(lesion, task), task)),
        algorithm_type=made.algorithm_type,
        algorithm_identification=algorithm,
        tracking_id=name,
        tracking_uid=highdicom.UID(),
        anatomic_regions=[snomed(task.organ)],
        display_color=highdicom.color.CIELabColor.from_rgb(red, green, blue),
    )
    if side := side_of(lesion, task):
        modifier = highdicom.sr.CodedConcept.from_code(side)
        description.AnatomicRegionSequence[0].AnatomicRegionModifierSequence = [modifier]
    return description
