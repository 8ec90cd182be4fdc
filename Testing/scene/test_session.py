"""The session on real nodes and real workers."""

import asyncio
import json

import numpy as np
import pydicom
import pytest

from MamaMiaLib import AmbiguousError, MamaMiaError
from MamaMiaLib.exam.writing import write_phases
from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.lesions.labels import PRIMARY, label_primary, with_primary
from MamaMiaLib.phantom.dicom import phantom_datasets, write_datasets
from MamaMiaLib.provenance import Provenance
from MamaMiaSlicer.scene.choices import Choices
from MamaMiaSlicer.scene.mask import Mask
from MamaMiaSlicer.scene.opening import create_case
from MamaMiaSlicer.session.run import Run
from MamaMiaSlicer.session.session import Session

from support.dicom import altered
from support.exams import dice, with_moved_pre
from support.workers import own_worker, run, worker_of

MADE = Provenance("model")


@pytest.mark.parametrize("engine", [None, worker_of("no-such-program")], ids=["none", "broken"])
def test_a_left_handed_exam_goes_from_click_to_export_with_no_engine(
    scene, phantom, tmp_path, engine
):
    stored = phantom.exam.stored_as("LAS")
    write_phases(stored, tmp_path / "exam")

    async def scenario():
        case = await session.open("read", path=str(tmp_path / "exam"))
        with pytest.raises(MamaMiaError, match="no mask yet"):
            await session.results()
        await session.segment(point=tuple(phantom.lesions[0].centre))
        assert (await session.results())["pcr"]["basis"] == "none"
        case.set("HR", True)
        case.set("HER2", True)
        session.update()
        assert (session.measured.value, session.measured.pending) == (None, True)
        assert (await session.results())["pcr"]["basis"] == "receptors"
        session.update()
        assert "Right" in session.mask.segment(PRIMARY).GetTerminology()
        assert case.part("Diameter").GetLineLengthWorld() == pytest.approx(45, abs=4)
        await session.export(tmp_path / "out")

        await session.open("phantom")
        assert (session.options().hr, case.usable) == (None, True)

    session = Session(scene, own_worker(), engine)
    run(scenario(), session.helper)
    mask = read_volume(tmp_path / "out/mask.nii.gz")
    assert mask.grid.matches(stored.grid)
    assert dice(mask.array[:, ::-1], label_primary(phantom.truth).array == 1) > 0.93
    assert json.loads((tmp_path / "out/result.json").read_bytes())["pcr"]["basis"] == "receptors"


@pytest.fixture
def choices(scene, case):
    choices = Choices(scene)
    choices.case = case
    return choices


@pytest.fixture
def masks(phantom):
    """A model's mask, and a person's change to it."""
    labels = label_primary(phantom.truth).cropped()
    return labels, with_primary(labels, phantom.lesions[1].centre)


def test_a_run_replaces_an_untouched_mask_and_gives_it_back_when_cancelled(case, choices, masks):
    (mask := Mask.create(case)).write(masks[0], MADE)
    (new := Run(case, choices)).show(masks[1], MADE)
    assert Mask.current(case) == mask
    new.undo()
    np.testing.assert_array_equal(mask.read()[0].array, masks[0].array)
    assert not mask.edited


def test_a_run_leaves_alone_what_was_edited_before_or_during_it(case, choices, masks):
    (earlier := Mask.create(case)).write(masks[1])
    (new := Run(case, choices)).show(masks[0], MADE)
    (draft := Mask.current(case)).write(masks[1])
    with pytest.raises(asyncio.CancelledError):
        new.show(masks[0], MADE)
    new.undo()
    assert case.parts("Masks") == [earlier.node, draft.node]
    for mask in (earlier, draft):
        np.testing.assert_array_equal(mask.read()[0].array, masks[1].array)


@pytest.mark.parametrize("event", ["phases changed", "exam changed", "scene closed"])
def test_a_late_result_is_dropped(scene, case, choices, masks, phantom, event):
    late = Run(case, choices)
    if event == "phases changed":
        case.choose_phases(0, 2)
    elif event == "exam changed":
        choices.case = create_case(scene, phantom.exam, "LPS", True, phantom.exam.subtraction)
    else:
        scene.Clear(False)
    with pytest.raises(asyncio.CancelledError):
        late.show(masks[0], MADE)
    assert not scene.GetFirstNodeByClass("vtkMRMLSegmentationNode")


def test_a_dicom_exam_is_chosen_registered_and_exported_as_dicom(scene, phantom, tmp_path):
    series = phantom_datasets(with_moved_pre(phantom.exam, (3, 0, 0)))
    (source := tmp_path / "a name").mkdir()
    write_datasets([*series, *(altered(s[:2], PatientID="other") for s in series)], source)

    async def scenario():
        with pytest.raises(AmbiguousError) as doubt:
            await session.open("read", path=str(source))
        [choice] = (number for number, meaning in doubt.value.choices if "PHANTOM" in meaning)
        moved = await session.open("read", path=str(source), choice=choice)
        assert session.helper.connection.holds == moved.signature  # It need not be sent back.
        assert (await session.checked.settled())["motion_mm"][0] == pytest.approx(3, abs=0.4)
        moved.set("HR", True)
        case = await session.register()
        assert (moved.usable, case.get("HR"), case.is_from_dicom) == (True, True, True)
        assert (await session.checked.settled())["motion_mm"][0] < 0.5
        assert "a name" not in repr(case.for_worker(local=False))
        await session.segment(point=tuple(phantom.lesions[0].centre))
        await session.export(tmp_path / "out", dicom=True)

    session = Session(scene, own_worker(), None)
    run(scenario(), session.helper)
    segmentation = pydicom.dcmread(tmp_path / "out/segmentation.dcm")
    assert segmentation.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"
    assert (
        segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID == series[1][0].SeriesInstanceUID
    )
    assert json.loads((tmp_path / "out/result.json").read_bytes())["exam"]["registered"]
