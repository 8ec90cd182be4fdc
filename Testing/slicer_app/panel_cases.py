"""More cases for the real panel than the self-test has. They run inside Slicer."""

import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import qt
import slicer
from DICOMLib import DICOMUtils

from MamaMiaLib import make_phantom
from MamaMiaLib.exam.writing import write_phases
from MamaMiaLib.export.terminology import SEGMENT_IDS
from MamaMiaLib.phantom.dicom import phantom_datasets, write_datasets
from MamaMiaLib.phantom.writing import write_phantom
from MamaMiaLib.resources import BUNDLED_MODELS
from MamaMiaSlicer.driver import Driver
from MamaMiaSlicer.panel import segment, views
from MamaMiaSlicer.scene import frames
from MamaMiaSlicer.scene.extras import read_extras

PHANTOM = make_phantom()


def answer_next_dialog(answer):
    qt.QTimer.singleShot(300, lambda: answer(slicer.app.activeModalWidget()))


def press(text):
    return lambda box: next(button for button in box.buttons() if button.text == text).click()


def choose_folder(folder):
    def answer(dialog):
        slicer.util.findChild(dialog, "fileNameEdit").text = str(folder)
        dialog.accept()

    qt.QApplication.setAttribute(qt.Qt.AA_DontUseNativeDialogs)
    answer_next_dialog(answer)


def choose_everything(dialog):
    slicer.util.findChildren(dialog, className="QListWidget")[0].selectAll()
    dialog.accept()


class PanelCases(unittest.TestCase):
    def setUp(self):
        slicer.mrmlScene.Clear()
        self.user = Driver()
        self.ui, self.session = self.user.ui, self.user.session
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def open_from(self, source):
        answer_next_dialog(choose_everything)
        actions = self.ui.otherSourcesButton.menu().actions()
        next(action for action in actions if source in action.text).trigger()
        self.user.settle()

    def test_left_handed_volumes_under_a_transform_land_right(self):
        paths = write_phases(PHANTOM.exam.stored_as("LAS"), self.folder)
        nodes = [slicer.util.loadVolume(str(path), {"singleFile": True}) for path in paths[::-1]]
        for number, node in enumerate(nodes[::-1]):
            node.SetName(f"fat suppressed, post {number}" if number else "Pre")
        transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
        matrix = np.array([[0, -1, 0, 40], [1, 0, 0, -15], [0, 0, 1, 25], [0, 0, 0, 1.0]])
        transform.SetMatrixTransformToParent(frames.to_vtk(matrix))
        for node in nodes:
            node.SetAndObserveTransformNodeID(transform.GetID())
        self.open_from("scene")
        self.user.choose(self.ui.modelBox, self.ui.modelBox.count - 1)
        self.user.click_lesion(tuple(PHANTOM.lesions[0].centre))
        self.user.settle()
        assert self.user.lesions[0]["side"] == "right"
        voxels = slicer.util.arrayFromSegmentBinaryLabelmap(
            self.session.mask.node, SEGMENT_IDS[1], nodes[-2]
        )
        assert slicer.util.arrayFromVolume(nodes[-2])[voxels > 0].mean() > 400

    def test_a_study_in_the_dicom_database_opens_under_its_study(self):
        write_phantom(PHANTOM, self.folder / "dicom", "dicom")
        with DICOMUtils.TemporaryDICOMDatabase(str(self.folder / "database")) as database:
            DICOMUtils.importDicom(str(self.folder / "dicom"), database)
            [study] = database.studiesForPatient(database.patients()[0])
            self.open_from("DICOM")
        assert "5 phases, ordered by AcquisitionTime" in self.ui.examLabel.text
        tree = slicer.mrmlScene.GetSubjectHierarchyNode()
        parent = tree.GetItemParent(tree.GetItemByDataNode(self.session.mask.node))
        assert tree.GetItemUID(parent, "DICOM") == study

    def test_of_two_patients_one_is_chosen_and_exported_as_dicom(self):
        series = phantom_datasets(PHANTOM.exam.reordered([0, 1]))
        other = phantom_datasets(replace(PHANTOM.exam.reordered([0, 2]), id="ANOTHER"))
        write_datasets(other + series, self.folder)

        def choose_second():
            if not (dialog := slicer.app.activeModalWidget()):
                return qt.QTimer.singleShot(100, choose_second)
            slicer.util.findChildren(dialog, className="QListWidget")[0].currentRow = 1
            return dialog.accept()

        choose_second()
        self.user.panel.exam.open("read", path=str(self.folder))
        self.user.until(lambda: self.session.case)
        self.user.settle()
        assert self.session.case.get("Id") == "PHANTOM_000"
        assert self.ui.motionLabel.text.startswith("Motion: 0.")
        self.ui.registerButton.click()
        self.user.settle()
        assert self.ui.examBox.currentText.endswith("registered")
        self.export_dicom(series[1][0].SeriesInstanceUID)

    def test_volumes_from_the_dicom_module_are_exported_as_dicom(self):
        series = phantom_datasets(PHANTOM.exam.reordered([0, 1]))
        write_datasets(series, self.folder)
        with DICOMUtils.TemporaryDICOMDatabase(str(self.folder / "database")) as database:
            DICOMUtils.importDicom(str(self.folder), database)
            for phase in series:
                DICOMUtils.loadSeriesByUID([phase[0].SeriesInstanceUID])
            self.open_from("scene")
        self.export_dicom(series[1][0].SeriesInstanceUID)

    def export_dicom(self, series_uid):
        self.user.choose(self.ui.modelBox, self.ui.modelBox.count - 1)
        self.user.click_lesion(tuple(PHANTOM.lesions[0].centre))
        self.user.settle()
        self.ui.dicomBox.click()
        self.addCleanup(setattr, self.ui.dicomBox, "checked", False)
        self.user.panel.export.export_under(self.folder / "out")
        self.user.settle()
        [path] = self.folder.glob("out/*/segmentation.dcm")
        assert pydicom.dcmread(path).ReferencedSeriesSequence[0].SeriesInstanceUID == series_uid

    def test_the_uncertainty_is_shown_exported_and_dropped_with_its_mask(self):
        self.user.open_phantom()
        self.ui.segmentButton.click()
        self.user.settle()
        assert "members agree" in self.ui.agreementLabel.text
        self.ui.uncertaintyButton.click()
        assert views.shown_overlay() is self.session.case.part("Uncertainty")
        self.user.panel.export.export_under(self.folder)
        self.user.settle()
        assert list(self.folder.glob("*/uncertainty.nii.gz"))
        self.user.choose(self.ui.modelBox, self.ui.modelBox.count - 1)
        self.user.click_lesion(tuple(PHANTOM.lesions[0].centre))
        self.user.settle()
        assert not views.shown_overlay()
        assert not self.ui.agreementRow.visible

    def test_a_long_run_offers_a_click_and_can_be_kept_early(self):
        self.user.open_phantom()
        self.session.choices.set("Quality", "reference")
        self.user.settle()
        self.addCleanup(setattr, segment, "LONG_S", segment.LONG_S)
        segment.LONG_S = 0
        self.user.panel.refresh()
        assert "Click the lesion to be quicker" in self.ui.forecastLabel.text
        answer_next_dialog(press("Click the lesion"))
        self.ui.segmentButton.click()
        assert self.session.case.part("Hint")
        assert not self.user.runtime.working
        self.user.panel.refresh()
        self.ui.clearHintButton.click()
        self.user.settle()
        answer_next_dialog(press("Search the whole exam"))
        self.ui.segmentButton.click()
        self.user.until(lambda: self.session.activity.has_draft)
        self.ui.keepButton.click()
        self.user.settle()
        made = self.session.measured.value["segmentation"]
        assert 0 < made["passes"] < made["passes_total"]
        assert made["notes"][0] in self.ui.remarksLabel.text

    def test_the_box_button_places_a_box(self):
        self.user.open_phantom()
        self.ui.boxButton.click()
        selection = slicer.app.applicationLogic().GetSelectionNode()
        assert selection.GetActivePlaceNodeClassName() == "vtkMRMLMarkupsROINode"
        assert selection.GetActivePlaceNodeID() == self.session.case.part("Hint").GetID()
        self.ui.clearHintButton.click()

    def test_a_crash_is_explained_and_closing_the_scene_drops_the_run(self):
        self.user.open_phantom()
        self.session.choices.set("Quality", "reference")
        self.user.settle()
        for mishap in (
            lambda: self.session.engine.connection.process.kill(),
            slicer.mrmlScene.Clear,
        ):
            self.user.until(lambda: not self.user.runtime.working)
            self.ui.segmentButton.click()
            self.user.until(lambda: self.session.run and self.session.activity.has_draft)
            mishap()
            self.user.until(lambda: not self.user.runtime.working)
            assert ("It restarts" in self.ui.errorLabel.text) == bool(self.session.case)
        assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")

    def test_the_model_manager_shows_terms_adds_and_removes(self):
        manager = self.user.panel.settings.manager
        self.addCleanup(manager.dialog.hide)
        self.ui.settingsSection.collapsed = False
        self.user.panel.refresh()
        self.ui.modelsButton.click()
        self.user.settle()
        models = manager.ui.modelList
        models.currentRow = models.count - 1
        self.user.panel.refresh()
        assert "non-commercial" in manager.ui.details.plainText
        manager.ui.pathEdit.text, manager.ui.nameEdit.text = str(BUNDLED_MODELS / "demo"), "a-copy"
        for button, present in ((manager.ui.addButton, True), (manager.ui.removeButton, False)):
            self.user.panel.refresh()
            if not present:
                answer_next_dialog(press("Delete"))
            button.click()
            self.user.settle()
            assert (models.item(0).text() == "a-copy") == present

    def test_the_brain_demo_has_a_segment_for_each_lesion_and_no_response(self):
        self.user.open_phantom("brain-mets")
        assert self.ui.modelBox.currentText == "demo-brain"
        self.ui.segmentButton.click()
        self.user.settle()
        segments, found = self.session.mask.node.GetSegmentation(), len(self.user.lesions)
        assert segments.GetNumberOfSegments() == self.ui.lesionTable.rowCount == found >= 6
        assert not any(part.visible for part in (self.ui.resultsSection, self.ui.promoteButton))
        self.ui.removeButton.click()
        self.user.settle()
        assert segments.GetNumberOfSegments() == len(self.user.lesions) == found - 1
        self.user.panel.export.export_under(self.folder)
        self.user.settle()
        assert list(self.folder.glob("*/report.html"))

    def test_a_cohort_with_no_masks_is_annotated_from_nothing(self):
        write_phases(PHANTOM.exam, self.folder / "exams/one")
        choose_folder(self.folder / "exams")
        qt.QTimer.singleShot(1500, lambda: press("Start")(slicer.app.activeModalWidget()))
        self.ui.openWorklistButton.click()
        self.user.settle()
        self.user.choose(self.ui.modelBox, self.ui.modelBox.count - 1)
        self.user.click_lesion(tuple(PHANTOM.lesions[0].centre))
        self.user.settle()
        self.user.press("a")
        self.ui.closeWorklistButton.click()
        self.user.settle()
        assert ",accepted," in (self.folder / "exams-review/summary.csv").read_text("utf-8")
        assert not slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        self.ui.resumeButton.click()
        self.user.settle()
        assert self.user.lesions[0]["side"] == "right"

        self.session.mask.node.GetSegmentation().AddEmptySegment("", "Clip")
        self.user.paint_cube((5, 5, 5), 3, segment=2)
        for button in (self.ui.closeWorklistButton, self.ui.resumeButton):
            button.click()
            self.user.settle()
        [clip] = read_extras(self.session.mask)
        assert (clip.name, clip.voxels.array.sum()) == ("Clip", 27)
        assert self.ui.tallyLabel.text == "1 edited"
        self.ui.closeWorklistButton.click()
        self.user.settle()

    def test_an_exam_is_opened_and_exported_through_the_folder_dialogs(self):
        write_phantom(PHANTOM, self.folder / "exam", "dicom")
        (self.folder / "out").mkdir()
        choose_folder(self.folder / "exam")
        self.ui.folderButton.click()
        self.user.settle()
        self.user.choose(self.ui.modelBox, self.ui.modelBox.count - 1)
        self.user.click_lesion(tuple(PHANTOM.lesions[0].centre))
        self.user.settle()
        choose_folder(self.folder / "out")
        self.ui.exportButton.click()
        self.user.settle()
        assert list(self.folder.glob("out/PHANTOM_000*/report.html"))

    def test_a_reloaded_panel_follows_the_session(self):
        slicer.util.reloadScriptedModule("MamaMia")
        assert len(Driver().runtime.listeners) == 1

    def test_the_logic_blocks_for_scripts(self):
        import MamaMia

        write_phantom(PHANTOM, self.folder / "exam", "nifti")
        logic = MamaMia.MamaMiaLogic()
        logic.open(self.folder / "exam")
        logic.set_receptors(hr=True, her2=False)
        result = logic.segment(model="demo", quality="preview", side="left")
        assert [lesion["side"] for lesion in result["lesions"]] == ["left"]
        assert result["pcr"]["receptors"]["subtype"] == "HR+/HER2-"
        assert len(logic.export(self.folder / "out")) == 4
