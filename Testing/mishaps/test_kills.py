"""A job is stopped dead at one of its steps on the disk, as a kill or a power cut would."""

import asyncio
import itertools
import os
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from MamaMiaLib import MamaMiaError, Observer, add_model
from MamaMiaLib.analysis.given_mask import earlier_result
from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.cohort.worklist import Worklist
from MamaMiaLib.export.folder import persons_masks, place_files
from MamaMiaLib.export.formats import render
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.provenance import Provenance
from MamaMiaLib.resources import BUNDLED_MODELS

from support.cohorts import QUICK, QUICK_OPTIONS, erase, rows_of, sit_at
from support.command import killed, mamamia
from support.folders import content_of
from support.workers import held, own_worker, run

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
KILLED = 9
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="forks with threads running")


def dies_at(step, job):
    """Run a job in a copy of this process, which ends before its n-th change to a file."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, KILLED)
        return status == KILLED
    steps = itertools.count()

    def watch(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove", "os.mkdir")) and next(steps) == step:
            os._exit(KILLED)

    sys.addaudithook(watch)
    try:
        job()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


@needs_fork
@pytest.mark.parametrize("by_person", [False, True])
def test_results_replace_earlier_ones_safely_at_every_step(analysis, tmp_path, by_person):
    first = replace(analysis, provenance=Provenance("given")) if by_person else analysis
    second = replace(first, mask=replace(first.mask, array=first.mask.array // 2))
    old, new = render(first), render(second)
    for step in itertools.count():
        place_files(old, out := tmp_path / str(step), None, by_person=by_person)
        if not dies_at(step, lambda out=out: place_files(new, out, None, by_person=by_person)):
            break
        found = {name: data for name, data in content_of(out).items() if name[0] != "."}
        assert set(found.values()) <= {*old.values(), *new.values()}
        assert old["mask.nii.gz"] in found.values() if by_person else not persons_masks(out)
        place_files(new, out, None, by_person=by_person)
        assert earlier_result(out)["segmentation"]["mask_sha256"] == second.mask.checksum()
    assert step > 10


@needs_fork
def test_a_review_is_the_old_one_or_the_new_one_at_every_step(few, tmp_path):
    Worklist.create(work := tmp_path / "work", "breast", find_cohort(few).cases)
    erase(sit_at(work, "PHANTOM_000"))
    for step in itertools.count():
        sitting = sit_at(work, "PHANTOM_000")
        died = dies_at(step, lambda sitting=sitting: erase(sitting, 2))
        after = sit_at(work, "PHANTOM_000").version.labels
        lost = np.count_nonzero(sitting.version.labels.array) - np.count_nonzero(after.array)
        assert lost in (0, 2) if died else lost == 2
        if not died:
            break
    assert step > 3


def test_a_batch_that_is_killed_again_and_again_ends_with_every_case(few, tmp_path):
    command = ("batch", few, "-o", out := tmp_path / "out", *QUICK_OPTIONS)
    for files in np.sort(np.random.default_rng(0).choice(12, 2, replace=False)):
        killed(*command, when=lambda files=files: len(list(out.glob("PH*/[!.]*"))) > files)
    assert "0 left as reviewed, 0 failed" in mamamia(*command)
    assert [row["lesions"] != "" for row in rows_of(out / "summary.csv")] == [True] * 6


def test_a_worker_killed_at_random_moments_says_so_and_starts_again(tiny):
    class Killer(Observer):
        def progress(self, stage, done=0, total=0):
            asyncio.get_running_loop().call_later(
                rng.uniform(0, 0.3), worker.connection.process.kill
            )
            self.progress = lambda *_: None

    async def scenario():
        for _ in range(3):
            with pytest.raises(MamaMiaError, match="It restarts with the next job"):
                await worker.call("segment", held(tiny.exam), Killer(), options=QUICK)
        return await worker.call("segment", held(tiny.exam), options=QUICK)

    rng, worker = np.random.default_rng(0), own_worker()
    assert run(scenario(), worker)["mask"].holds(tiny.lesions[0].centre)


def test_two_instances_share_one_store(home):
    def add(name):
        try:
            return add_model(BUNDLED_MODELS / "demo", name).card.name
        except MamaMiaError as error:
            return str(error)

    command = ("models", "add", BUNDLED_MODELS / "demo", "--name", "killed")
    killed(*command, when=lambda: list(home.glob("models/.partial-*/killed")))
    assert "killed" not in ModelStore().folders()
    for leftover in home.glob("models/.partial-*"):
        os.utime(leftover, (time.time() - 2 * 86400,) * 2)
    with ThreadPoolExecutor() as pool:
        added = sorted(pool.map(add, ["same", "same", "other"]))
    assert "'same' already" in added[0]
    assert added[1:] == sorted(path.name for path in (home / "models").iterdir())
    assert len(ModelStore().get("same", "segmentation").checked_weights()) == 5
