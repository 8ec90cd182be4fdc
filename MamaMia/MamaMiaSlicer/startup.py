"""What MamaMia adds to Slicer at start-up. It imports nothing slow."""

from functools import partial

import slicer
from slicer.i18n import tr as _

from MamaMiaLib.resources import RESOURCES

#: The axial and 3-D views over the other two planes and the plot. Saved scenes hold this number.
LAYOUT = 6262
_SLICES = (
    ("Red", "Axial", "#F34A33"),
    ("Yellow", "Sagittal", "#EDD54C"),
    ("Green", "Coronal", "#6EB04B"),
)


def register() -> None:
    """Add the layout and the sample exams."""
    register_layout()
    if hasattr(slicer.modules, "sampledata"):
        from SampleData import SampleDataLogic

        for task, name, picture in (
            ("breast", _("Breast DCE phantom"), "Phantom"),
            ("brain-mets", _("Brain metastases phantom"), "BrainPhantom"),
        ):
            SampleDataLogic.registerCustomSampleDataSource(
                category="MamaMia",
                sampleName=name,
                uris=[],
                fileNames=[],
                nodeNames=[],
                thumbnailFileName=str(RESOURCES / f"Icons/{picture}.png"),
                customDownloader=partial(_open_phantom, task),
            )


def register_layout() -> None:
    """Add the layout, if there are views and it is not there yet."""
    manager = slicer.app.layoutManager()
    if manager is None or manager.layoutLogic().GetLayoutNode().IsLayoutDescription(LAYOUT):
        return
    slices = [
        _view("Slice", name, name[0], orientation=plane, viewcolor=colour)
        for name, plane, colour in _SLICES
    ]
    rows = (
        [slices[0], _view("View", "1", "1")],
        [*slices[1:], _view("PlotView", "PlotView1", "P")],
    )
    items = "".join(
        f'<item><layout type="horizontal">{"".join(row)}</layout></item>' for row in rows
    )
    description = f'<layout type="vertical">{items}</layout>'
    manager.layoutLogic().GetLayoutNode().AddLayoutDescription(LAYOUT, description)


def _view(kind: str, tag: str, label: str, **defaults: str) -> str:
    properties = "".join(
        f'<property name="{name}" action="default">{value}</property>'
        for name, value in {"viewlabel": label, **defaults}.items()
    )
    return f'<item><view class="vtkMRML{kind}Node" singletontag="{tag}">{properties}</view></item>'


def _open_phantom(task: str, source: object) -> None:
    slicer.util.selectModule("MamaMia")
    slicer.util.getModuleWidget("MamaMia").panel.exam.open("phantom", task=task)
