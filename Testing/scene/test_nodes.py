import numpy as np
import pytest
import slicer
import vtk

from MamaMiaLib import MamaMiaError
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.export.terminology import SEGMENT_IDS
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.imaging.orientation import on_grid, paste, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import OTHER, PRIMARY, label_primary, with_primary, without_lesion
from MamaMiaLib.provenance import Provenance
from MamaMiaSlicer.scene import frames
from MamaMiaSlicer.scene.case import Case
from MamaMiaSlicer.scene.hints import hint_of, new_hint
from MamaMiaSlicer.scene.mask import Mask
from MamaMiaSlicer.scene.opening import create_case
from MamaMiaSlicer.scene.sources import phases_among
from MamaMiaSlicer.scene.volumes import fill_node, volume_of

from support.exams import noise_volume, oblique_grid

MADE = Provenance("model", model="m", notes=("A note.",))


@pytest.fixture
def labels(phantom):
    return label_primary(phantom.truth)


def whole(mask):
    paste(mask.read()[0], canvas := Volume.zeros(mask.case.grid))
    return canvas.array


def node_of(scene, volume):
    fill_node(node := scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"), volume)
    return node


@pytest.mark.parametrize("code", ["LPS", "LPI", "PSL", "ASL"])
def test_a_file_that_slicer_loads_lies_where_the_library_puts_it(scene, tmp_path, code):
    volume = reoriented(noise_volume(oblique_grid(2)), code)
    write_volume(tmp_path / "a.nii.gz", volume)
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    storage = scene.AddNewNodeByClass("vtkMRMLVolumeArchetypeStorageNode")
    storage.SetFileName(str(tmp_path / "a.nii.gz"))
    assert storage.ReadData(node)
    np.testing.assert_array_equal(on_grid(volume_of(node), volume.grid).array, volume.array)


def test_a_case_gives_back_its_exam_and_files_its_nodes_under_one_study(scene, case, phantom):
    assert Case.all_in(scene) == [case]
    assert case.exam().summary() == phantom.exam.summary()
    np.testing.assert_array_equal(volume_of(case.subtraction).array, phantom.exam.subtraction.array)
    tree = scene.GetSubjectHierarchyNode()
    nodes = (case.subtraction, Mask.create(case).node)
    [study] = {tree.GetItemParent(tree.GetItemByDataNode(node)) for node in nodes}
    assert tree.IsItemLevel(study, "Study")
    scene.RemoveNode(case.part("Phases"))
    assert not case.usable


def test_choosing_the_phases_rebuilds_the_subtraction(case, phantom):
    before = case.signature
    case.choose_phases(0, 2)
    pre, _, post, *_ = (phase.volume.array for phase in phantom.exam.phases)
    np.testing.assert_array_equal(volume_of(case.subtraction).array, post - pre)
    assert (case.order, case.signature != before) == ([0, 2, 3, 4], True)


def test_a_mask_in_any_storage_order_lands_on_the_exam(case, labels):
    mask = Mask.create(case)
    assert mask.blank
    mask.write(reoriented(labels, "SRA").cropped(), MADE)
    np.testing.assert_array_equal(whole(mask), labels.array)
    assert (mask.read()[1], mask.blank) == (MADE, False)
    mask.write(Volume.zeros(case.grid).cropped(), MADE)
    assert (whole(mask).any(), mask.blank, mask.edited) == (False, False, False)


def test_an_edit_is_read_from_the_voxels(case, labels, phantom):
    mask = Mask.create(case)
    mask.write(labels, MADE)
    before, small = mask.signature, phantom.lesions[1].centre
    mask.write(with_primary(labels, small))
    assert (mask.edited, mask.signature != before) == (True, True)
    np.testing.assert_array_equal(whole(mask) == OTHER, labels.array == PRIMARY)
    mask.write(labels)
    assert not mask.edited
    own = mask.node.GetSegmentation().AddEmptySegment("", "Lymph node")
    assert mask.edited
    assert [one.GetName() for one in mask.foreign_segments] == ["Lymph node"]
    mask.node.GetSegmentation().RemoveSegment(own)
    mask.node.GetSegmentation().RemoveSegment(SEGMENT_IDS[OTHER])
    assert mask.edited
    np.testing.assert_array_equal(whole(mask), without_lesion(labels, small).array)


def test_an_exam_under_a_transform_keeps_mask_and_hints_in_its_own_frame(
    scene, phantom, transform, labels
):
    beside = node_of(scene, phantom.exam.phases[1].volume)
    beside.SetAndObserveTransformNodeID(transform.GetID())
    case = create_case(scene, phantom.exam, "LPS", True, phantom.exam.subtraction, beside=beside)
    mask = Mask.create(case)
    mask.write(labels, MADE)
    assert mask.node.GetParentTransformNode() is transform
    np.testing.assert_array_equal(whole(mask), labels.array)

    world = (12, 19, 33)  # LPS (1, 2, 3) is RAS (-1, -2, 3), which turns to (2, -1, 3).
    np.testing.assert_allclose(frames.to_world((1, 2, 3), case.subtraction), world)
    new_hint(case, "point").AddControlPointWorld(world)
    np.testing.assert_allclose(hint_of(case)["point"], (1, 2, 3))
    roi = new_hint(case, "box")
    assert hint_of(case) == {}
    roi.SetAndObserveTransformNodeID(None)
    roi.SetCenter(world)
    roi.SetSize(2, 4, 6)
    corners = hint_of(case)["box"].corners
    np.testing.assert_allclose([corners.min(0), corners.max(0)], [(-1, 1, 0), (3, 3, 6)], atol=1e-9)


def test_phases_under_different_transforms_meet_in_the_post_contrast_frame(scene, transform):
    volume = noise_volume(oblique_grid(5))
    pre, post = node_of(scene, volume), node_of(scene, volume)
    for node in (pre, post):
        node.SetAndObserveTransformNodeID(transform.GetID())
    pre.HardenTransform()
    phases, reference = phases_among([pre, post])
    assert reference is post
    assert not Exam("e", tuple(phases), "").subtraction.array.any()

    warp = vtk.vtkThinPlateSplineTransform()
    transform.SetAndObserveTransformToParent(warp)
    with pytest.raises(MamaMiaError, match="Harden it"):
        phases_among([pre, post])


@pytest.mark.parametrize(("index", "times"), [((0, 1, 2), None), ((5, 95, 185), [0, 90, 180])])
def test_a_sequence_gives_its_phases_and_only_real_times(scene, index, times):
    sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode")
    for value in index:
        fill_node(node := slicer.vtkMRMLScalarVolumeNode(), noise_volume(oblique_grid(1), value))
        sequence.SetDataNodeAtValue(node, str(value))
    exam = Exam("e", tuple(phases_among([sequence])[0]), "")
    assert (len(exam.phases), exam.times_s) == (3, times)
