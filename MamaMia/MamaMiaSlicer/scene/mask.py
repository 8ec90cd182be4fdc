"""A mask as an ordinary segmentation node, with a segment for each label or lesion."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, replace
from typing import Any

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.export.segments import Segment, label_of_segment, segments_of
from MamaMiaLib.export.terminology import slicer_terminology
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import NOWHERE, enclosing
from MamaMiaLib.imaging.orientation import paste
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import PRIMARY
from MamaMiaLib.provenance import Provenance
from MamaMiaSlicer.scene import frames
from MamaMiaSlicer.scene.case import Case
from MamaMiaSlicer.scene.labelmaps import (
    corner_of,
    labelmap_of,
    placed,
    read_segment,
    write_segment,
)

#: The names that MamaMia and Slicer give, as opposed to the user.
_NUMBERED = re.compile(r"Lesion[\d, ]*|Segment_\d+")


@dataclass(frozen=True)
class Mask:
    """Whether a person has edited it is read from its voxels, so no edit can go unnoticed."""

    case: Case
    node: Any

    @classmethod
    def current(cls, case: Case) -> "Mask | None":
        """The mask that the user is working on."""
        node = case.part("Mask")
        return node and cls(case, node)

    @classmethod
    def create(cls, case: Case) -> "Mask":
        """A new, empty mask, which becomes the current one. Earlier ones stay, hidden."""
        mask = cls(case, case.add_part("Masks", "vtkMRMLSegmentationNode", "mask"))
        mask.node.CreateDefaultDisplayNodes()
        mask.node.GetDisplayNode().SetOpacity2DFill(0.2)
        mask.node.SetReferenceImageGeometryParameterFromVolumeNode(case.subtraction)
        mask.write(Volume.zeros(case.grid.sliced(NOWHERE)), Provenance("given"))
        mask.make_current()
        return mask

    def make_current(self) -> None:
        """Work on this mask, and show no other of the exam's."""
        self.case.node.SetNodeReferenceID("Mask", self.node.GetID())
        for node in self.case.parts("Masks"):
            node.SetDisplayVisibility(node is self.node)

    def segment(self, label: int) -> Any:
        """A label's first segment, unless the user has deleted it."""
        return next((segment for its, segment in self._segments() if its == label), None)

    def _segments(self) -> list[tuple[int | None, Any]]:
        """Every segment, with the label that it counts as."""
        segmentation, task = self.node.GetSegmentation(), self.case.task
        names = segmentation.GetSegmentIDs()
        return [(label_of_segment(name, task), segmentation.GetSegment(name)) for name in names]

    @property
    def signature(self) -> tuple[Any, ...]:
        """Something that is quick to get, and changes whenever the mask does."""
        placements = map(frames.placement, (self.node, self.case.subtraction))
        segments = self._segments()
        images = (labelmap_of(segment) for _, segment in segments)
        return (
            self.node.GetID(),
            *self.node.GetSegmentation().GetSegmentIDs(),
            *(image and image.GetMTime() for image in images),
            *((one.GetName(), one.GetColor()) for label, one in segments if label is None),
            *placements,
        )

    @property
    def blank(self) -> bool:
        """Whether nothing has been segmented or drawn yet. A model's empty mask is a result."""
        if json.loads(self.node.GetAttribute("MamaMia.Provenance"))["method"] != "given":
            return False
        images = filter(None, (labelmap_of(one) for label, one in self._segments() if label))
        return all(image.IsEmpty() or image.GetScalarRange()[1] == 0 for image in images)

    @property
    def foreign_segments(self) -> list[Any]:
        """The segments that the user added, which are not measured."""
        return [segment for label, segment in self._segments() if label is None]

    def read(self) -> tuple[Volume, Provenance]:
        """The labels, cropped from the exam's grid, and how they came to be."""
        grid = self.case.grid
        own = sorted(((n, s) for n, s in self._segments() if n), key=lambda pair: -pair[0])
        parts = [part for label, segment in own if (part := self._voxels_of(segment, label))]
        regions = [Box.of(part.grid).region(grid) for part in parts]
        labels = Volume.zeros(grid.sliced(enclosing([r for r in regions if r] or [NOWHERE])))
        for part in parts:
            paste(part, labels)
        labels = labels.cropped()
        made = json.loads(self.node.GetAttribute("MamaMia.Provenance"))
        edited = self._fingerprint(labels) != self.node.GetAttribute("MamaMia.Fingerprint")
        return labels, replace(Provenance.of(made), edited=edited)

    @property
    def edited(self) -> bool:
        """Whether it holds anything that a person did. What cannot be read counts as such."""
        try:
            return bool(self.foreign_segments) or self.read()[1].edited
        except MamaMiaError:
            return True

    def write(
        self, labels: Volume, provenance: Provenance | None = None, original: Volume | None = None
    ) -> None:
        """Replace the voxels. With a provenance this is a new mask; without, a person's edit.

        Given the `original` that the provenance is of, it counts as edited while it differs.
        """
        segmentation, task = self.node.GetSegmentation(), self.case.task
        self.node.SetAndObserveTransformNodeID(self.case.subtraction.GetTransformNodeID())
        segments = segments_of(labels := placed(labels, self.case.grid), task)
        for name in set(segmentation.GetSegmentIDs()) - {segment.id for segment in segments}:
            if label_of_segment(name, task):
                segmentation.RemoveSegment(name)
        for segment in segments:
            self._write_segment(segment)
        if provenance:
            unedited = placed(original, self.case.grid) if original else labels
            self.node.SetAttribute("MamaMia.Provenance", json.dumps(asdict(provenance)))
            self.node.SetAttribute("MamaMia.Fingerprint", self._fingerprint(unedited))

    def describe(self, result: dict[str, Any]) -> None:
        """Give the segments what DICOM export takes from them, and lesions their numbers."""
        task, algorithm = self.case.task, result["segmentation"]["algorithm_type"]
        for label, segment in self._segments():
            if label is None:
                continue
            lesions = [one for one in result["lesions"] if one["primary"] == (label == PRIMARY)]
            entry = slicer_terminology(label, task, {lesion["side"] for lesion in lesions})
            chosen = segment.GetTerminology()
            if not chosen or chosen.startswith(entry.rpartition("~")[0]):  # Else the user chose it.
                segment.SetTerminology(entry)
            segment.SetTag("DICOM.SegmentAlgorithmType", algorithm)
            segment.SetTag("DICOM.SegmentAlgorithmName", "MamaMia")
            if not task.has_primary and _NUMBERED.fullmatch(segment.GetName()):
                voxels, found = self._voxels_of(segment, label), enumerate(result["lesions"], 1)
                numbers = [
                    str(n) for n, one in found if voxels and voxels.holds(one["inner_point"])
                ]
                segment.SetName(f"Lesion {', '.join(numbers)}".strip())

    def _voxels_of(self, segment: Any, label: int) -> Volume | None:
        return read_segment(self.node, segment, self.case.subtraction, label)

    def _write_segment(self, segment: Segment) -> None:
        segmentation, name = self.node.GetSegmentation(), segment.id
        if not segmentation.GetSegment(name):
            segmentation.AddEmptySegment(name, segment.name, segment.colour)
            terms = slicer_terminology(segment.label, self.case.task)
            segmentation.GetSegment(name).SetTerminology(terms)
        write_segment(self.node, name, segment.voxels, self.case.grid)

    def _fingerprint(self, labels: Volume) -> str:
        """Of cropped labels and where in the exam they lie."""
        if not labels.array.any():
            return "empty"
        place = repr((corner_of(labels, self.case.grid), labels.grid.shape)).encode()
        return hashlib.sha256(place + labels.array.tobytes()).hexdigest()
