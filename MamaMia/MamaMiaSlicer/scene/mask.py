"""A mask as an ordinary segmentation node, with a segment for each label."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import slicer
import vtk

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.export.terminology import NAMES, SEGMENT_IDS, slicer_terminology
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import Region, bounds, enclosing
from MamaMiaLib.imaging.orientation import paste
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import COLOURS, OTHER, PRIMARY
from MamaMiaLib.provenance import Provenance
from MamaMiaSlicer.scene import frames
from MamaMiaSlicer.scene.case import Case
from MamaMiaSlicer.scene.volumes import fill_image, ijk_to_ras, volume_from_image

_LABELMAP = "Binary labelmap"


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
        mask.write(Volume.zeros(case.grid.sliced((slice(0, 1),) * 3)), Provenance("given"))
        mask.make_current()
        return mask

    def make_current(self) -> None:
        """Work on this mask, and show no other of the exam's."""
        self.case.node.SetNodeReferenceID("Mask", self.node.GetID())
        for node in self.case.parts("Masks"):
            node.SetDisplayVisibility(node is self.node)

    def segment(self, label: int) -> Any:
        """A label's segment, unless the user has deleted it."""
        return self.node.GetSegmentation().GetSegment(SEGMENT_IDS[label])

    @property
    def signature(self) -> tuple[Any, ...]:
        """Something that is quick to get, and changes whenever the mask does."""
        placements = map(frames.placement, (self.node, self.case.subtraction))
        times = (image.GetMTime() for image in self._images())
        return (
            self.node.GetID(),
            *self.node.GetSegmentation().GetSegmentIDs(),
            *times,
            *placements,
        )

    @property
    def blank(self) -> bool:
        """Whether nothing has been segmented or drawn yet. A model's empty mask is a result."""
        if json.loads(self.node.GetAttribute("MamaMia.Provenance"))["method"] != "given":
            return False
        return all(image.IsEmpty() or image.GetScalarRange()[1] == 0 for image in self._images())

    @property
    def foreign_segments(self) -> list[str]:
        """The names of segments that the user added, which are not measured."""
        segmentation = self.node.GetSegmentation()
        others = [name for name in segmentation.GetSegmentIDs() if name not in SEGMENT_IDS.values()]
        return [segmentation.GetSegment(name).GetName() for name in others]

    def read(self) -> tuple[Volume, Provenance]:
        """The labels, cropped from the exam's grid, and how they came to be."""
        grid = self.case.grid
        parts = [part for label in (OTHER, PRIMARY) if (part := self._voxels_of(label))]
        regions = [Box.of(part.grid).region(grid) for part in parts]
        labels = Volume.zeros(
            grid.sliced(enclosing([r for r in regions if r] or [(slice(0, 1),) * 3]))
        )
        for part in parts:
            paste(part, labels)
        labels = labels.cropped()
        made = json.loads(self.node.GetAttribute("MamaMia.Provenance"))
        edited = self._fingerprint(labels) != self.node.GetAttribute("MamaMia.Fingerprint")
        return labels, replace(Provenance(**made), notes=tuple(made["notes"]), edited=edited)

    @property
    def edited(self) -> bool:
        """Whether it holds anything that a person did. What cannot be read counts as such."""
        try:
            return bool(self.foreign_segments) or self.read()[1].edited
        except MamaMiaError:
            return True

    def write(self, labels: Volume, provenance: Provenance | None = None) -> None:
        """Replace the voxels. With a provenance this is a new mask; without, a person's edit."""
        grid = self.case.grid
        region = Box.of(labels.grid).region(grid)
        assert region
        paste(labels, canvas := Volume.zeros(grid.sliced(region)))
        self.node.SetAndObserveTransformNodeID(self.case.subtraction.GetTransformNodeID())
        for label in SEGMENT_IDS:
            self._write_segment(label, canvas.array == label, region)
        if provenance:
            self.node.SetAttribute("MamaMia.Provenance", json.dumps(asdict(provenance)))
            self.node.SetAttribute("MamaMia.Fingerprint", self._fingerprint(canvas.cropped()))

    def describe(self, result: dict[str, Any]) -> None:
        """Give the segments the side and algorithm type that DICOM export takes from them."""
        algorithm = result["segmentation"]["algorithm_type"]
        for label in SEGMENT_IDS:
            if segment := self.segment(label):
                lesions = [one for one in result["lesions"] if one["primary"] == (label == PRIMARY)]
                entry = slicer_terminology(label, {lesion["side"] for lesion in lesions})
                without_side = entry.rpartition("~")[0]
                if segment.GetTerminology().startswith(without_side):  # Else the user chose it.
                    segment.SetTerminology(entry)
                segment.SetTag("DICOM.SegmentAlgorithmType", algorithm)
                segment.SetTag("DICOM.SegmentAlgorithmName", "MamaMia")

    def _images(self) -> Iterator[Any]:
        segments = filter(None, map(self.segment, SEGMENT_IDS))
        return filter(None, (segment.GetRepresentation(_LABELMAP) for segment in segments))

    def _voxels_of(self, label: int) -> Volume | None:
        if not (segment := self.segment(label)):
            return None
        image = segment.GetRepresentation(_LABELMAP)
        if image is None:
            raise MamaMiaError(
                "The mask has no voxels. Give it a binary labelmap in Segmentations."
            )
        if image.IsEmpty() or not image.GetPointData().GetScalars():
            return None
        image.GetImageToWorldMatrix(matrix := vtk.vtkMatrix4x4())
        to_exam = frames.between(self.node, self.case.subtraction) @ frames.to_array(matrix)
        layer = volume_from_image(image, to_exam)
        own = Volume(layer.array == segment.GetLabelValue(), layer.grid).cropped()
        return Volume(own.array * np.uint8(label), own.grid) if own.array.any() else None

    def _write_segment(self, label: int, voxels: np.ndarray, region: Region) -> None:
        segmentation, name = self.node.GetSegmentation(), SEGMENT_IDS[label]
        if not self.segment(label):
            segmentation.AddEmptySegment(name, NAMES[label], COLOURS[label])
            self.segment(label).SetTerminology(slicer_terminology(label))
        image = slicer.vtkOrientedImageData()
        image.SetImageToWorldMatrix(ijk_to_ras(self.case.grid))
        fill_image(image, voxels.view(np.uint8), tuple(bounds(region)[0].tolist()))
        logic = slicer.vtkSlicerSegmentationsModuleLogic
        logic.SetBinaryLabelmapToSegment(image, self.node, name, logic.MODE_REPLACE)

    def _fingerprint(self, labels: Volume) -> str:
        """Of cropped labels and where in the exam they lie."""
        if not labels.array.any():
            return "empty"
        corner = self.case.grid.indices(labels.grid.points((0, 0, 0))).round().astype(int).tolist()
        place = repr((corner, labels.grid.shape)).encode()
        return hashlib.sha256(place + labels.array.tobytes()).hexdigest()
