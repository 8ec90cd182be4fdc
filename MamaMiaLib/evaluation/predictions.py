"""A table of pCR predictions, as the challenge takes it or a person has typed it."""

from dataclasses import dataclass
from pathlib import Path

from MamaMiaLib.clinical import values
from MamaMiaLib.clinical.records import IDS, Row, read_records
from MamaMiaLib.errors import MamaMiaError, listed

_COLUMNS = {
    "score": r"(pcr)?score",
    "probability": r"(pcr)?prob(ability)?",
    "prediction": r"pcrpred(iction|icted)?|predict(ion|ed)(pcr|label)?|pred",
    "pcr": r"pcr",
}


@dataclass(frozen=True)
class Prediction:
    """A patient's decision and score. Either is None where the table has none."""

    id: str
    decision: bool | None
    score: float | None


def read_predictions(path: Path, *, holds_outcomes: bool) -> list[Prediction]:
    """The predictions. With no column of decisions, a score above 0.5 is one for pCR.

    As in the challenge, a column `pcr` holds decisions, unless the table also `holds_outcomes`.
    """
    records, problems = read_records(path, IDS, _COLUMNS), []
    found: dict[str, Prediction] = {}
    deciding = ("prediction",) if holds_outcomes else ("prediction", "pcr")
    decisions = next((name for name in deciding if name in records.headings), None)
    filled = {name for row in records.rows for name, cell in row.cells.items() if cell}
    scores = next((name for name in ("probability", "score") if name in filled), None)
    if not (decisions or scores):
        raise MamaMiaError(f"{path} has no predictions. Add a column 'score' or 'pcr_pred'.")

    def read(row: Row) -> Prediction:
        if row.problem:
            raise ValueError(row.problem)
        decision = score = None
        column: str
        try:
            if text := values.tidied(row.cells.get(column := scores or "", "")):
                score = values.share(text)
            if text := values.tidied(row.cells.get(column := decisions or "", "")):
                decision = values.response(text, frozenset())
        except ValueError as error:
            raise ValueError(f"{records.headings[column]} '{row.cells[column]}' {error}") from None
        if score is not None and not decisions:
            decision = score > 0.5
        return Prediction(row.id, None if scores and score is None else decision, score)

    for row in records.rows:
        try:
            if found.setdefault(row.id.casefold(), prediction := read(row)) != prediction:
                raise ValueError("an earlier row says otherwise of this patient")
        except ValueError as error:
            problems.append(f"{row.where}: {error}")
    if problems:
        raise MamaMiaError(f"Correct these in {path}:{listed(problems)}")
    return list(found.values())
