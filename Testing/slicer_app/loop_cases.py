"""The annotator's loop on six phantoms. Each step runs inside a Slicer of its own."""

import os
import signal
import unittest
from pathlib import Path

import numpy as np
import slicer

from MamaMiaSlicer.driver import Driver

CUBE = ((2, 2, 2), 3)


class Loop(unittest.TestCase):
    def setUp(self):
        self.user = Driver()
        self.ui, self.session = self.user.ui, self.user.session

    def open_worklist(self):
        self.ui.reviewerEdit.text = "Test"
        self.user.panel.worklist.open(Path(os.environ["WORKLIST"]))
        self.user.settle()
        return self.session.reviewing

    def accept(self, answer):
        self.user.press("a")
        while self.ui.findingRow.visible:
            self.user.settle()
            assert not self.user.lesions[self.session.selected]["primary"]
            self.user.press(answer)

    def review_until_killed(self):
        reviewing = self.open_worklist()
        order, worklist = reviewing.order, reviewing.worklist
        agreements = [worklist.outcome(name).agreement for name in order]
        assert (reviewing.name, agreements) == (order[0], sorted(agreements))
        assert None not in (self.session.options().hr, self.session.options().her2)
        red = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode().GetSliceToRAS()
        centre = [red.GetElement(row, 3) for row in range(3)]
        np.testing.assert_allclose(centre, reviewing.main_lesion() * (-1, -1, 1), atol=3)

        self.user.paint_cube(*CUBE)
        self.accept("k")
        self.user.press("xmoved a lot\n")
        self.user.settle()
        nodes = slicer.mrmlScene.GetNumberOfNodes()
        self.user.press("nnpp")
        self.user.settle()
        assert (reviewing.name, slicer.mrmlScene.GetNumberOfNodes()) == (order[2], nodes)
        self.user.paint_cube(*CUBE)
        self.user.runtime.turn()
        worklist.folder.with_name("about to die").touch()
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    def resume_and_finish(self):
        reviewing = self.open_worklist()
        order, worklist = reviewing.order, reviewing.worklist
        assert (reviewing.name, reviewing.mask.edited) == (order[2], True)
        assert reviewing.mask.read()[0].holds(reviewing.case.grid.points((3, 3, 3)))
        assert worklist.history(order[1]).heads[0].comment == "moved a lot"
        self.accept("d")
        self.user.press("m\n")
        self.accept("k")
        self.accept("k")
        assert self.ui.tallyLabel.text == "4 accepted, 1 rejected, 1 flagged"

    def use_the_new_model(self):
        self.user.panel.exam.open("read", path=f"{os.environ['COHORT']}/images/PHANTOM_001")
        self.user.settle()
        self.user.choose(self.ui.modelBox, self.ui.modelBox.findText("ours"))
        self.ui.segmentButton.click()
        self.user.settle()
        assert self.session.measured.value["segmentation"]["model"] == "ours"
        assert self.user.lesions
