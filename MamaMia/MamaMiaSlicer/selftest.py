"""The module's self-test: the whole flow through the real panel and a real worker, on a phantom."""

import json
import tempfile
from pathlib import Path
from unittest import TestCase

import numpy as np
import slicer

from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.lesions.labels import PRIMARY
from MamaMiaSlicer.driver import Driver

#: The voxels of a cube that is painted in the air, where no model finds anything.
_CUBE, _CUBE_ML = ((120, 20, 30), 8), 8**3 * 1.25 * 1.25 * 2 / 1000


def run_self_test(test: TestCase) -> None:
    """Run every step, each on what the one before left."""
    slicer.mrmlScene.Clear()
    user = Driver()
    test.assertIsNotNone(user.session.engine, "Set up the environment in the settings first.")
    for step in (_segment, _correct, _edit, _cancel, _run_again, _export, _reopen, _next_exam):
        with tempfile.TemporaryDirectory() as folder:
            step(test, user, Path(folder))


def _segment(test: TestCase, user: Driver, folder: Path) -> None:
    user.open_phantom()
    test.assertEqual(user.ui.modelBox.currentText, "demo")
    test.assertIn("on this machine", user.ui.forecastLabel.text)
    user.ui.segmentButton.click()
    user.until(lambda: user.session.activity.has_draft or user.runtime.error)
    test.assertTrue(user.runtime.working and user.ui.keepButton.visible)
    user.settle()
    test.assertEqual([lesion["side"] for lesion in user.lesions], ["right", "left"])
    test.assertIn("24028007^Right", user.session.mask.segment(PRIMARY).GetTerminology())
    test.assertIn("pCR probability", user.ui.pcrLabel.text)
    test.assertIn("biopsy-proven", user.ui.basisLabel.text)
    length = user.session.case.part("Diameter").GetLineLengthWorld()
    test.assertAlmostEqual(length, user.lesions[0]["longest_diameter_mm"], places=3)
    test.assertEqual(user.session.case.part("Chart").GetNumberOfPlotSeriesNodes(), 2)


def _correct(test: TestCase, user: Driver, folder: Path) -> None:
    for button, sides in (
        (user.ui.promoteButton, ["left", "right"]),
        (user.ui.removeButton, ["right"]),
    ):
        user.ui.lesionTable.setCurrentCell(1, 0)
        user.settle()
        button.click()
        user.settle()
        test.assertEqual([lesion["side"] for lesion in user.lesions], sides)
        user.ui.editor.undo()
        user.settle()
        test.assertEqual([lesion["side"] for lesion in user.lesions], ["right", "left"])
    test.assertFalse(user.session.mask.edited)


def _edit(test: TestCase, user: Driver, folder: Path) -> None:
    before, shown = user.lesions[0]["volume_ml"], user.cell(0, 2)
    user.paint_cube(*_CUBE)
    user.runtime.turn()
    user.panel.refresh()
    test.assertFalse(user.ui.lesionTable.enabled)
    test.assertNotIn("%", user.ui.pcrLabel.text + user.ui.kineticsLabel.text)
    user.choose(user.ui.hrBox, 2)
    user.choose(user.ui.her2Box, 2)
    user.settle()
    test.assertAlmostEqual(user.lesions[0]["volume_ml"], before + _CUBE_ML, places=4)
    test.assertNotEqual(user.cell(0, 2), shown)
    test.assertIn("HR-/HER2-", user.ui.basisLabel.text)


def _cancel(test: TestCase, user: Driver, folder: Path) -> None:
    edited, lesions = user.session.mask, user.lesions
    user.ui.segmentButton.click()
    user.until(lambda: user.session.mask != edited or not user.runtime.working)
    test.assertNotEqual(user.session.mask, edited)
    user.ui.cancelButton.click()
    user.settle()
    test.assertEqual((user.session.mask, user.lesions), (edited, lesions))
    test.assertEqual(len(user.session.case.parts("Masks")), 1)


def _run_again(test: TestCase, user: Driver, folder: Path) -> None:
    """Neither the mask edited before a run, nor the draft edited during it, is overwritten."""
    edited, lesions = user.session.mask, user.lesions
    user.ui.segmentButton.click()
    user.until(lambda: user.session.mask != edited or not user.runtime.working)
    user.paint_cube(*_CUBE)
    painted = user.session.mask.read()[0].array
    user.settle()
    np.testing.assert_array_equal(user.session.mask.read()[0].array, painted)
    user.choose(user.ui.maskBox, 0)
    user.settle()
    test.assertEqual(user.lesions, lesions)


def _export(test: TestCase, user: Driver, folder: Path) -> None:
    user.panel.export.export_under(folder)
    user.settle()
    [written] = folder.iterdir()
    result = json.loads((written / "result.json").read_bytes())
    test.assertEqual(result["lesions"], user.lesions)
    test.assertTrue(result["segmentation"]["edited"])
    test.assertIn("edited by hand", (written / "report.html").read_text(encoding="utf-8"))
    test.assertEqual(read_volume(written / "mask.nii.gz").array[30, 20, 120], PRIMARY)


def _reopen(test: TestCase, user: Driver, folder: Path) -> None:
    shown = (user.lesions, user.ui.pcrLabel.text, user.ui.basisLabel.text)
    test.assertTrue(slicer.util.saveScene(str(folder / "scene.mrb")))
    slicer.mrmlScene.Clear()
    user.settle()
    test.assertFalse(user.ui.pcrLabel.text)
    slicer.util.loadScene(str(folder / "scene.mrb"))
    user.settle()
    test.assertEqual((user.lesions, user.ui.pcrLabel.text, user.ui.basisLabel.text), shown)
    test.assertTrue(user.session.mask.edited)
    test.assertEqual(user.session.case.part("Chart").GetNumberOfPlotSeriesNodes(), 2)


def _next_exam(test: TestCase, user: Driver, folder: Path) -> None:
    edited = user.lesions
    user.open_phantom()
    test.assertEqual((user.ui.hrBox.currentIndex, user.ui.her2Box.currentIndex), (0, 0))
    user.click_lesion((74, -18, 9))
    user.settle()
    test.assertEqual(user.lesions[0]["side"], "left")
    user.choose(user.ui.examBox, 0)
    user.settle()
    test.assertEqual(user.lesions, edited)
