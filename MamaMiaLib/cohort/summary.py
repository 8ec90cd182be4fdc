"""What is written about a whole worklist: its table, and the challenge's submission."""

from dataclasses import astuple, fields
from pathlib import Path

from MamaMiaLib.analysis.given_mask import earlier_result
from MamaMiaLib.cohort.worklist import Outcome, Worklist
from MamaMiaLib.export.formats import MASK_FILE
from MamaMiaLib.files import write_csv
from MamaMiaLib.imaging.io import read_volume, store_volume
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import PRIMARY
from MamaMiaLib.progress import Observer, in_threads

SUMMARY_FILE = "summary.csv"
REVIEW_COLUMNS = (
    "reviewer",
    "reviewed_at",
    "review_seconds",
    "edited",
    "added_ml",
    "removed_ml",
    "comment",
)


def review_cells(worklist: Worklist, name: str) -> tuple[object, ...]:
    """A case's latest review, under `REVIEW_COLUMNS`."""
    history = worklist.history(name)
    if not (heads := history.heads):
        return (None,) * len(REVIEW_COLUMNS)
    last, who = heads[-1], "; ".join(dict.fromkeys(head.reviewer for head in heads))
    return (
        who,
        last.time,
        history.seconds,
        last.edited,
        last.added_ml,
        last.removed_ml,
        last.comment,
    )


def write_summary(worklist: Worklist) -> Path:
    """Write a row for each case: what the batch found, and what its reviewer did."""
    worklist.refresh()
    found = [field.name for field in fields(Outcome)][2:]
    rows = [
        (
            case.id,
            case.patient,
            worklist.status(name),
            *astuple(worklist.outcome(name))[2:],
            *review_cells(worklist, name),
        )
        for name, case in worklist.cases.items()
    ]
    write_csv(
        path := worklist.folder / SUMMARY_FILE,
        ["case", "patient", "status", *found, *REVIEW_COLUMNS],
        rows,
    )
    return path


def write_submission(
    worklist: Worklist, names: list[str], folder: Path, observer: Observer
) -> None:
    """Write these cases' primary tumours and, if a pCR model ran, its predictions."""
    masks = folder / "pred_segmentations"
    masks.mkdir(parents=True, exist_ok=True)

    def one(name: str) -> tuple[str, bool, float] | None:
        mask = read_volume(worklist.folder / name / MASK_FILE)
        tumour = Volume((mask.array == PRIMARY).view("uint8"), mask.grid)
        store_volume(masks / f"{name}.nii.gz", tumour)
        pcr = earlier_result(worklist.folder / name)["pcr"]
        if not (images := pcr.get("images")):
            return None
        score = images["score"] if images["probability"] is None else images["probability"]
        return worklist.cases[name].id, pcr["prediction"], score

    rows = list(in_threads(one, names, "Writing the submission", observer))
    if any(rows):
        ids = [worklist.cases[name].id for name in names]
        if blank := [case for case, row in zip(ids, rows, strict=True) if not row]:
            observer.note(f"With no estimate from images, submitted as no pCR: {', '.join(blank)}")
        filled = [row or (case, False, 0.0) for case, row in zip(ids, rows, strict=True)]
        write_csv(folder / "predictions.csv", ("patient_id", "pcr", "score"), filled)
