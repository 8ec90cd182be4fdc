r"""Going through a worklist in Slicer: the wait for each case, leaks, and a list of 10,000.

    WORKLIST=FOLDER CASES=200 Slicer --testing --no-splash --additional-module-paths MamaMia \
        --python-script Benchmarks/worklist.py

FOLDER is a batch's output. Its cases are repeated under new names, in a temporary folder.
"""

import itertools
import os
import re
import shutil
import statistics
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path

import slicer

from MamaMiaLib.cohort.worklist import Worklist
from MamaMiaSlicer.driver import Driver


def repeated(source, folder, count, with_results):
    """A worklist of so many cases."""
    names = dict(zip(map("case_{}".format, range(count)), itertools.cycle(source.cases)))
    cases = [replace(source.located(old), id=new) for new, old in names.items()]
    worklist = Worklist.create(folder, source.task.name, cases)
    for new, old in names.items():
        worklist.results.append(asdict(replace(source.outcome(old), case=new)))
        if with_results:
            shutil.copytree(source.folder / old, folder / new)
    return folder


def held():
    """Slicer's nodes and, on Linux, its memory."""
    kilobytes = re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return f"{slicer.mrmlScene.GetNumberOfNodes()} nodes, {int(kilobytes) // 1000} MB"


user, source = Driver(), Worklist(os.environ["WORKLIST"])
count, waits, reads = int(os.environ.get("CASES", 200)), [], []
with tempfile.TemporaryDirectory() as scratch:
    user.panel.worklist.open(repeated(source, Path(scratch, "some"), count + 1, True))
    for number in range(1, count + 1):
        start = time.perf_counter()
        user.settle()
        user.until(lambda: not user.session.reviewing.reading)
        reads.append(time.perf_counter() - start)
        if number % max(count // 5, 1) == 0:
            print(f"After {number} cases: {held()}", flush=True)
        user.session.reviewing.save("flagged")
        start = time.perf_counter()
        user.press("n")
        waits.append(time.perf_counter() - start)
    print(f"Measured, and the next read ahead: median {statistics.median(reads):.2f} s")
    print(f"Next case: median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s")

    user.ui.closeWorklistButton.click()
    user.settle()
    folder = repeated(source, Path(scratch, "many"), 10_000, False)
    start = time.perf_counter()
    user.panel.worklist.open(folder)
    user.until(lambda: user.ui.caseTree.topLevelItemCount == 10_000)
    print(f"Listing 10,000 cases: {time.perf_counter() - start:.2f} s", flush=True)
    user.ui.closeWorklistButton.click()
    user.settle()
slicer.util.exit(0)
