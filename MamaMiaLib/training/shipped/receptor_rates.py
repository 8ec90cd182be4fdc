"""Deriving the built-in receptor estimate from MAMA-MIA's clinical table."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from MamaMiaLib.clinical.records import IDS, read_records
from MamaMiaLib.clinical.table import ClinicalTable
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.evaluation.statistics import classification_figures
from MamaMiaLib.pcr.receptors import CollectionRate, subtype_name
from MamaMiaLib.validation import Validation

CREDIT = (
    "Counted from the training table of MAMA-MIA "
    "(Garrucho et al., doi:10.1038/s41597-025-04707-4; CC BY-NC 4.0)"
)
_COLLECTIONS = {"DUKE": "Duke", "ISPY1": "I-SPY1", "ISPY2": "I-SPY2"}


def derive_receptor_rates(table: Path) -> dict[str, Any]:
    """Counts by subtype and collection, and how well the rates predict in cross-validation."""
    patients = _read(table)
    outcomes = patients.pcr.to_numpy()
    predicted = np.zeros(len(patients))
    for seen, unseen in StratifiedKFold(5, shuffle=True, random_state=0).split(patients, outcomes):
        rates = patients.iloc[seen].groupby("subtype").pcr.mean()
        predicted[unseen] = patients.subtype.iloc[unseen].map(rates).fillna(outcomes[seen].mean())
    validation = Validation(
        f"{len(patients):,} MAMA-MIA patients, in five-fold cross-validation",
        classification_figures(outcomes, predicted, predicted > outcomes.mean()),
    )
    counts = {
        subtype: [
            asdict(CollectionRate(_COLLECTIONS.get(name, name), int(rows.pcr.sum()), len(rows)))
            for name, rows in group.groupby("dataset")
        ]
        for subtype, group in patients.groupby("subtype")
    }
    return {
        "format_version": 1,
        "credit": CREDIT,
        "rows_without_outcome_or_status": patients.attrs["incomplete"],
        "counts": counts,
        "validation": asdict(validation),
    }


def _read(table: Path) -> pd.DataFrame:
    clinical, rows = ClinicalTable(table), read_records(table, IDS, {"dataset": "dataset"}).rows
    patients = pd.DataFrame(
        {"dataset": row.cells["dataset"], "pcr": int(p.pcr), "subtype": subtype_name(p.hr, p.her2)}
        for row in rows
        if (p := clinical.patient(row.id)).pcr is not None
        and p.hr is not None
        and p.her2 is not None
    )
    if patients.empty:
        raise MamaMiaError(f"No patient in {table} has pcr, hr and her2. Give MAMA-MIA's table.")
    patients.attrs["incomplete"] = len(rows) - len(patients)
    return patients
