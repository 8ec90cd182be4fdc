r"""How long Slicer's event loop stands still while MamaMia works on a 352×352×160 six-phase exam.

    Slicer --testing --no-splash --additional-module-paths MamaMia \
        --python-script Benchmarks/panel_stalls.py

EXAM may name another phantom. "MamaMia" is the longest turn of its coroutines and panel, less
"nodes", its longest call that makes or shows nodes. "Slicer" is the longest stall outside those
turns: rendering and the editor.
"""

import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import qt
import slicer

from MamaMiaLib.phantom.generator import GRIDS, make_phantom
from MamaMiaLib.phantom.writing import write_phantom
from MamaMiaSlicer.driver import Driver
from MamaMiaSlicer.panel import views
from MamaMiaSlicer.scene import annotations
from MamaMiaSlicer.scene.mask import Mask
from MamaMiaSlicer.session import session

longest, spent = defaultdict(float), defaultdict(float)
last_tick = time.perf_counter()


def timed(function, kind):
    """A function that records how long its calls take, less the node calls inside them."""

    def call(*arguments, **named):
        start, nodes = time.perf_counter(), spent["nodes"]
        try:
            return function(*arguments, **named)
        finally:
            took = time.perf_counter() - start - (spent["nodes"] - nodes)
            spent[kind] += took
            longest[kind] = max(longest[kind], took)

    return call


def tick():
    """Runs whenever the event loop is free."""
    global last_tick
    now = time.perf_counter()
    longest["Slicer"] = max(longest["Slicer"], now - last_tick - sum(spent.values()))
    last_tick = now
    spent.clear()


def report(stage, work):
    """Do something in the panel, and print the stalls until it has settled."""
    tick()
    longest.clear()
    start = time.perf_counter()
    work()
    user.settle()
    stalls = ", ".join(f"{k} {1000 * longest[k]:.0f} ms" for k in ("MamaMia", "nodes", "Slicer"))
    print(f"{stage}: {time.perf_counter() - start:.1f} s; longest stalls: {stalls}", flush=True)


def remove_last():
    """Remove the smallest lesion."""
    user.ui.lesionTable.selectRow(len(user.lesions) - 1)
    user.ui.removeButton.click()


user = Driver()
user.runtime.advance = timed(user.runtime.advance, "MamaMia")
for owner, names in (
    (session, ["create_case"]),
    (Mask, ["create"]),
    (views, ["_lay_out", "_show_slices", "_show_projection", "jump_to"]),
    (annotations, ["show_lesion"]),
):
    for name in names:
        setattr(owner, name, timed(getattr(owner, name), "nodes"))
timer = qt.QTimer()
timer.timeout.connect(tick)
timer.start(2)

with tempfile.TemporaryDirectory() as folder:
    if not (exam := os.environ.get("EXAM")):
        phantom = make_phantom(21, grid=GRIDS["clinical"], times_s=(0, 90, 180, 270, 360, 450))
        write_phantom(phantom, Path(exam := f"{folder}/exam"), "dicom")
    user.settle()
    user.until(lambda: not user.session.warm.pending)
    report("Loading", lambda: user.panel.exam.open("read", path=exam))
    report("Segmenting", user.ui.segmentButton.click)
    corner = user.session.case.grid.indices(user.lesions[0]["centre"]).round().astype(int)[::-1]
    report("Editing", lambda: user.paint_cube(tuple(corner.tolist()), 20))
    user.ui.dicomBox.checked = True
    report("Exporting, with DICOM", lambda: user.panel.export.export_under(Path(folder)))
    point = user.lesions[0]["inner_point"]
    report("Removing a lesion", remove_last)
    user.choose(user.ui.modelBox, user.ui.modelBox.count - 1)
    report("Clicking, with no model", lambda: user.click_lesion(point))
    report("Choosing another phase", lambda: user.choose(user.ui.postBox, 2))
    report("Correcting motion", user.ui.registerButton.click)

user.choose(user.ui.modelBox, 0)
user.settle()
user.ui.segmentButton.click()
user.until(lambda: user.session.activity.has_draft)
start = time.perf_counter()
user.runtime.task.add_done_callback(
    lambda task: print(f"Cancelling: {time.perf_counter() - start:.2f} s")
)
user.ui.cancelButton.click()
user.settle()
slicer.util.exit(0)
