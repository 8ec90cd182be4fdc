"""Asking the user, with buttons that say what they do."""

import qt
import slicer


def ask(question: str, *answers: str) -> int | None:
    """The place of the answer that the user chooses, or None for Cancel."""
    box = qt.QMessageBox(slicer.util.mainWindow())
    box.windowTitle, box.textFormat, box.text = "MamaMia", qt.Qt.PlainText, question
    box.icon = qt.QMessageBox.Question
    buttons = [box.addButton(answer, qt.QMessageBox.AcceptRole) for answer in answers]
    box.addButton(qt.QMessageBox.Cancel)
    box.exec_()
    chosen = box.clickedButton()
    box.deleteLater()
    return buttons.index(chosen) if chosen in buttons else None
