"""Deriving the built-in receptor estimate from MAMA-MIA's clinical table."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.pcr.receptors import CollectionRate, subtype_name
from MamaMiaLib.training.statistics import classification_figures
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
        classification_figures(outcomes, predicted, threshold=outcomes.mean()),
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
    flags = ["pcr", "hr", "her2"]
    try:
        rows = pd.read_csv(table, usecols=["dataset", *flags])
        patients = rows.dropna()
        if patients.empty or not patients[flags].isin([0, 1]).all(axis=None):
            raise ValueError("pcr, hr and her2 must be 0, 1 or blank")
    except ValueError as error:
        raise MamaMiaError(
            f"{table} is not MAMA-MIA's clinical table as comma-separated values ({error})."
        ) from error
    patients = patients.assign(
        pcr=patients.pcr.astype(int), subtype=list(map(subtype_name, patients.hr, patients.her2))
    )
    patients.attrs["incomplete"] = len(rows) - len(patients)
    return patients
