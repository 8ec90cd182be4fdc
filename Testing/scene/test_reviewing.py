"""A worklist on real nodes and real workers."""

import shutil

import numpy as np
import pytest

from MamaMiaLib import MamaMiaError, make_brain_phantom
from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.cohort.versions import Extra
from MamaMiaLib.cohort.worklist import Worklist
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import without_lesion
from MamaMiaLib.phantom.brain import HEAD_GRIDS
from MamaMiaLib.provenance import Provenance
from MamaMiaLib.tasks import BRAIN_METS
from MamaMiaSlicer.scene.extras import read_extras, write_extras
from MamaMiaSlicer.scene.mask import Mask
from MamaMiaSlicer.scene.opening import create_case
from MamaMiaSlicer.session.reviewing import Reviewing
from MamaMiaSlicer.session.session import Session

from support.workers import own_worker, run


@pytest.fixture
def reviewing(scene, few, tmp_path):
    Worklist.create(tmp_path / "work", "breast", find_cohort(few).cases)
    session = Session(scene, own_worker(), None)
    session.reviewing = Reviewing(session, tmp_path / "work", "A")
    return session.reviewing


def test_an_edit_saves_itself_can_be_taken_back_and_cases_leave_no_nodes(scene, reviewing):
    async def scenario():
        await reviewing.go(first := reviewing.first)
        nodes, given = scene.GetNumberOfNodes(), reviewing.mask.read()[0]
        [finding] = reviewing.unconfirmed()
        reviewing.mask.write(without_lesion(given, finding))
        reviewing.autosave()
        assert Worklist(reviewing.worklist.folder).status(first) == "edited"
        for _ in range(5):
            await reviewing.go(reviewing.neighbour(1))
            reviewing.read_ahead()
        assert reviewing.neighbour(1) is None
        await reviewing.go(first)
        assert scene.GetNumberOfNodes() == nodes
        assert (reviewing.unconfirmed(), reviewing.mask.edited) == ([], True)
        reviewing.restore(None)
        np.testing.assert_array_equal(reviewing.mask.read()[0].array, given.array)
        assert not reviewing.mask.edited
        await reviewing.close()

    run(scenario())
    assert [
        review.removed_ml > 0
        for review in Worklist(reviewing.worklist.folder).history("PHANTOM_000").reviews
    ] == [True, False]


def test_a_case_that_cannot_be_saved_stays_open_and_one_that_cannot_be_read_is_passed(
    reviewing, few
):
    async def scenario():
        await reviewing.go(first := reviewing.first)
        (obstacle := reviewing.worklist.folder / first).touch()
        reviewing.mask.write(without_lesion(reviewing.mask.read()[0], *reviewing.unconfirmed()))
        reviewing.autosave()
        assert reviewing.error.startswith("Not saved")
        with pytest.raises(MamaMiaError):
            await reviewing.go(reviewing.neighbour(1))
        assert (reviewing.name, reviewing.mask.edited) == (first, True)
        obstacle.unlink()
        shutil.rmtree(few / "images" / reviewing.neighbour(1))
        with pytest.raises(MamaMiaError, match="PHANTOM_001: There is no file"):
            await reviewing.go(reviewing.neighbour(1))
        assert Worklist(reviewing.worklist.folder).status(first) == "edited"
        assert (reviewing.error, reviewing.neighbour(1)) == (None, "PHANTOM_002")
        await reviewing.close()

    run(scenario())


def test_a_segment_that_the_reviewer_adds_is_saved_and_comes_back(reviewing):
    def extras():
        return [(e.name, e.colour, e.voxels.array.sum()) for e in read_extras(reviewing.mask)]

    async def scenario():
        await reviewing.go(first := reviewing.first)
        given = reviewing.mask.read()[0]
        over_the_tumour = Volume((given.array == 1).view("uint8"), given.grid)
        write_extras(reviewing.mask, [Extra("Segment_3", (0.0, 1.0, 0.5), over_the_tumour)])
        reviewing.autosave()
        segments = reviewing.mask.node.GetSegmentation()
        segments.GetNthSegment(2).SetName("Clip")
        segments.AddEmptySegment("", "Node", (1, 1, 0))
        with pytest.raises(MamaMiaError, match="Merge or delete Clip"):
            reviewing.save("accepted")
        await reviewing.go(reviewing.neighbour(1))
        assert extras() == []
        await reviewing.go(first)
        added = [("Clip", (0, 1, 0.5), over_the_tumour.array.sum()), ("Node", (1, 1, 0), 0)]
        assert extras() == added
        np.testing.assert_array_equal(reviewing.mask.read()[0].array, given.array)
        saved = reviewing.sitting.head
        reviewing.restore(None)
        assert extras() == []
        reviewing.restore(saved)
        assert extras() == added
        await reviewing.close()

    run(scenario())
    assert len(Worklist(reviewing.worklist.folder).history("PHANTOM_000").reviews) == 4


def test_an_edit_to_a_cases_earlier_mask_is_saved_too(reviewing):
    async def scenario():
        await reviewing.go(first := reviewing.first)
        earlier, given, [finding] = (
            reviewing.mask,
            reviewing.mask.read()[0],
            reviewing.unconfirmed(),
        )
        Mask.create(reviewing.case).write(given, Provenance("threshold"))
        reviewing.autosave()
        earlier.write(without_lesion(given, finding))
        await reviewing.go(reviewing.neighbour(1))
        await reviewing.go(first)
        assert not reviewing.mask.read()[0].holds(finding)
        await reviewing.close()

    run(scenario())


def test_each_metastasis_is_a_segment_of_its_own(scene):
    head = make_brain_phantom(lesions=[20, 10, 8], grid=HEAD_GRIDS["tiny"])
    mask = Mask.create(create_case(scene, head.exam, "LPS", True, head.exam.enhanced))
    mask.write(head.truth, Provenance("model"))
    assert (mask.node.GetSegmentation().GetNumberOfSegments(), mask.edited) == (3, False)
    mask.write(without_lesion(mask.read()[0], head.lesions[0].centre, BRAIN_METS))
    assert (mask.node.GetSegmentation().GetNumberOfSegments(), mask.edited) == (2, True)
    assert (mask.read()[0].array.max(), mask.foreign_segments) == (1, [])
