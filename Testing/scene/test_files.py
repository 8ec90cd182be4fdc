"""Files that pass between Slicer and the library, through Slicer's own readers and writers."""

import json

import numpy as np
import pytest
import slicer

from MamaMiaLib import Options, analyze, read_exam, write_analysis
from MamaMiaLib.export.terminology import NAMES, SEGMENT_IDS
from MamaMiaLib.imaging.orientation import on_grid, paste
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import COLOURS, label_primary
from MamaMiaLib.provenance import Provenance
from MamaMiaSlicer.scene.mask import Mask
from MamaMiaSlicer.scene.uncertainty import read_uncertainty, write_uncertainty
from MamaMiaSlicer.scene.volumes import fill_node

from support.dicom import EXAM, assert_is_the_exam


def test_a_sequence_that_slicer_saved_is_an_exam(scene, tmp_path):
    sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode")
    for number, phase in enumerate(EXAM.phases):
        node = sequence.SetDataNodeAtValue(slicer.vtkMRMLScalarVolumeNode(), str(number))
        fill_node(node, phase.volume)
    storage = scene.AddNewNodeByClass("vtkMRMLVolumeSequenceStorageNode")
    storage.SetFileName(str(tmp_path / "dce.seq.nrrd"))
    assert storage.WriteData(sequence)
    assert_is_the_exam(read_exam(tmp_path / "dce.seq.nrrd"))


@pytest.mark.parametrize("code", ["LPS", "LAS", "PSL"])
def test_slicer_opens_the_segmentation_with_names_colours_and_codes(
    scene, case, phantom, tmp_path, code
):
    exam = phantom.exam.stored_as(code)
    write_analysis(analyze(exam, Options(mask=phantom.truth)), tmp_path)
    mask = Mask.create(case)
    storage = scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(tmp_path / "mask.seg.nrrd"))
    mask.node.GetSegmentation().RemoveAllSegments()
    assert storage.ReadData(mask.node)
    for label, side in zip(SEGMENT_IDS, ("Right", "Left"), strict=True):
        segment = mask.segment(label)
        assert (segment.GetName(), segment.GetColor()) == (NAMES[label], COLOURS[label])
        assert segment.GetTerminology().endswith(side)
    paste(mask.read()[0], canvas := Volume.zeros(case.grid))
    np.testing.assert_array_equal(canvas.array, label_primary(phantom.truth).array)

    storage.SetFileName(str(tmp_path / "saved.seg.nrrd"))
    assert storage.WriteData(mask.node)
    again = analyze(exam, Options(mask=tmp_path / "saved.seg.nrrd")).mask
    np.testing.assert_array_equal(on_grid(again, case.grid, labels=True).array, canvas.array)


def test_an_uncertainty_map_belongs_to_its_mask_and_leaves_no_node_behind(scene, case, phantom):
    mask, percent = Mask.create(case), Volume(phantom.truth.array * 30, case.grid).cropped()
    for _ in range(2):
        write_uncertainty(mask, percent)
    assert len(case.parts("Uncertainty")) == 1
    assert read_uncertainty(mask).grid.matches(percent.grid)
    assert read_uncertainty(Mask.create(case)) is None
    write_uncertainty(mask, None)
    assert not case.parts("Uncertainty")


def test_an_exam_as_release_0_1_stored_it_opens_whole(case, phantom):
    for later in ("Registered", "Task"):
        case.node.UnsetParameter(later)
    (mask := Mask.create(case)).write(phantom.truth, Provenance("model"))
    stored = {
        "method": "model", "model": "demo", "model_checksum": "0", "model_licence": "Apache-2.0",
        "model_validation": None, "quality": "standard", "passes": 7, "passes_total": 960,
        "device": "cpu", "confined_to": None, "edited": False, "notes": [],
    }  # fmt: skip
    mask.node.SetAttribute("MamaMia.Provenance", json.dumps(stored))
    labels, made = mask.read()
    assert (labels.array.sum(), made.passes, made.edited) == (phantom.truth.array.sum(), 7, False)
    assert (case.usable, case.is_from_dicom, case.exam().registered) == (True, False, False)
    assert case.task.name == "breast"
