import json
import shutil
from dataclasses import replace

import numpy as np
import psutil
import pytest

from MamaMiaLib import MamaMiaError, Observer, Options, analyze, run_batch
from MamaMiaLib.atomic import sole_use
from MamaMiaLib.cluster import ray_cluster
from MamaMiaLib.cohort.worklist import Worklist
from MamaMiaLib.evaluation.masks import evaluate_masks
from MamaMiaLib.evaluation.pcr import evaluate_pcr
from MamaMiaLib.imaging.io import read_volume, write_volume

from support.cohorts import QUICK, QUICK_OPTIONS, judge, rows_of, sit_at
from support.command import killed, mamamia

NAMES = [f"PHANTOM_{number:03d}" for number in range(6)]


def test_a_batch_gives_what_analyze_gives_and_a_submission_that_scores(few, tmp_path):
    options, out, submission = replace(QUICK, pcr_model="demo-pcr"), tmp_path / "o", tmp_path / "s"
    assert sorted(run_batch(few, out, options, submission=submission).analysed) == NAMES
    row, patient = rows_of(out / "summary.csv")[2], rows_of(next(few.glob("clinical*")))[2]
    receptors = {name: patient[name] == "1" for name in ("hr", "her2")}
    alone = analyze(few / "images" / NAMES[2], replace(options, **receptors))
    np.testing.assert_array_equal(
        read_volume(out / NAMES[2] / "mask.nii.gz").array, alone.mask.array
    )
    assert (row["case"], row["status"]) == (NAMES[2], "to do")
    assert float(row["pcr_probability"]) == pytest.approx(alone.pcr.probability, abs=1e-4)
    result = json.loads((out / NAMES[2] / "result.json").read_bytes())
    assert result["pcr"]["receptors"]["subtype"] == alone.pcr.receptors.subtype
    scores = [
        evaluate_masks(few / "segmentations/expert", folder).as_json()["dice"]["value"]
        for folder in (out, submission / "pred_segmentations")
    ]
    assert scores[0] == scores[1] > 0.5
    table = next(few.glob("clinical*"))
    assert evaluate_pcr(submission / "predictions.csv", table).as_json()["count"] == 6


def test_a_second_run_redoes_what_changed_and_never_what_was_reviewed(few, tmp_path):
    run_batch(few, out := tmp_path / "out", QUICK)
    judge(sit_at(out, NAMES[0]))
    mask = read_volume(edited := out / NAMES[1] / "mask.nii.gz")
    mask.array[0, 0, 0] = 1
    write_volume(edited, mask)
    (out / NAMES[2] / "report.html").unlink()
    shutil.copy(*sorted((few / "images" / NAMES[3]).iterdir())[:-3:-1])
    assert sorted(run_batch(few, out, QUICK).analysed) == NAMES[2:4]
    assert run_batch(few, out, QUICK).up_to_date == NAMES

    kept = {path: path.read_bytes() for name in NAMES[:2] for path in out.glob(f"{name}/**/*.*")}
    again = run_batch(few, out, replace(QUICK, pcr_model="demo-pcr"))
    assert (again.reviewed, sorted(again.analysed)) == (NAMES[:2], NAMES[2:])
    assert kept == {path: path.read_bytes() for path in kept}
    assert Worklist(out).status(NAMES[0]) == "accepted"


def test_a_killed_batch_goes_on_and_a_failed_case_costs_no_other(few, tmp_path):
    (few / f"images/{NAMES[4]}/{NAMES[4]}_0001.nii.gz").write_bytes(b"cut")
    (few / f"images/{NAMES[5]}").rename(few / "images/=1+1")
    command = ("batch", few, "-o", out := tmp_path / "out", *QUICK_OPTIONS)
    killed(*command, when=(out / NAMES[1] / "mask.nii.gz").exists)
    first = (out / NAMES[0] / "result.json").stat().st_mtime_ns
    message = mamamia(*command, fails=True)
    assert f"{NAMES[4]} failed" in message
    assert "truncated" in message
    assert (out / NAMES[0] / "result.json").stat().st_mtime_ns == first
    statuses = {row["case"]: row["status"] for row in rows_of(out / "summary.csv")}
    assert statuses == dict.fromkeys([*NAMES[:4], "'=1+1"], "to do") | {NAMES[4]: "failed"}
    assert not list(out.rglob(".partial-*"))


def test_what_cannot_work_is_refused_before_any_case_is_read(few, tmp_path):
    (full := tmp_path / "full").mkdir()
    (full / "notes.txt").touch()
    for output, options, cause in (
        (tmp_path / "out", Options(), "needs a model"),
        (tmp_path / "out", replace(QUICK, point=(0, 0, 0)), "belongs to one exam"),
        (tmp_path / "out", replace(QUICK, task="brain-mets"), "is for the task breast"),
        (few / "out", QUICK, "taken for an exam"),
        (full, QUICK, "not empty"),
    ):
        with pytest.raises(MamaMiaError, match=cause):
            run_batch(few, output, options)
    with sole_use(tmp_path / "out"), pytest.raises(MamaMiaError, match="Another run"):
        run_batch(few, tmp_path / "out", QUICK)


def test_on_ray_a_killed_worker_costs_no_case(few, tmp_path):
    class Killer(Observer):
        def __init__(self):
            self.victims = []

        def progress(self, stage, done=0, total=0):
            if (stage, done) == ("Analysing", 1):
                ours = psutil.Process().children(recursive=True)
                self.victims = [p for p in ours if "ray::_Actor" in " ".join(p.cmdline())]
                for victim in self.victims:
                    victim.kill()

    result = run_batch(few, tmp_path / "ray", QUICK, ray="local", observer=(killer := Killer()))
    assert len(killer.victims) == 1
    assert (sorted(result.analysed), result.failed) == (NAMES, {})
    assert run_batch(few, tmp_path / "ray", QUICK).up_to_date == NAMES
    there = read_volume(tmp_path / "ray" / NAMES[3] / "mask.nii.gz")
    np.testing.assert_array_equal(there.array, analyze(few / "images" / NAMES[3], QUICK).mask.array)


def test_a_batch_joins_a_running_cluster_by_its_address(few, tmp_path):
    with ray_cluster():
        import ray

        address = ray.get_runtime_context().gcs_address
        assert address.startswith("127.0.0.1:")
        shown = mamamia("batch", few, "-o", tmp_path / "out", *QUICK_OPTIONS, "--ray", address)
        assert len(ray._private.state.actors()) == 1
    assert shown.startswith("6 analysed")
