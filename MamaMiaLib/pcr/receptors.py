"""The pCR rate among patients with the same receptor status. It needs no images and no weights."""

import itertools
from dataclasses import dataclass

from scipy import stats

from MamaMiaLib.files import read_json
from MamaMiaLib.resources import BUNDLED_MODELS
from MamaMiaLib.validation import Figure, Validation

RATES_FILE = BUNDLED_MODELS / "receptor_rates.json"


@dataclass(frozen=True)
class CollectionRate:
    """The outcomes in one of MAMA-MIA's source collections."""

    collection: str
    responders: int
    patients: int

    def __str__(self) -> str:
        rate = self.responders / self.patients
        return f"{self.collection} {rate:.0%} ({self.responders}/{self.patients})"


@dataclass(frozen=True)
class ReceptorRate:
    """The pooled rate with its 95% Wilson interval, and the collections from lowest to highest."""

    subtype: str
    rate: float
    interval: tuple[float, float]
    responders: int
    patients: int
    collections: tuple[CollectionRate, ...]
    validation: Validation
    credit: str


def subtype_name(hr: bool, her2: bool) -> str:
    """The name of a combination of hormone-receptor and HER2 status."""
    return f"HR{'+' if hr else '-'}/HER2{'+' if her2 else '-'}"


#: Hormone-receptor and HER2 status, by that name.
SUBTYPES = {subtype_name(*status): status for status in itertools.product((True, False), repeat=2)}


def receptor_rate(hr: bool, her2: bool) -> ReceptorRate:
    """Look up the rate for a hormone-receptor and HER2 status."""
    table, subtype = read_json(RATES_FILE), subtype_name(hr, her2)
    collections = [CollectionRate(**counts) for counts in table["counts"][subtype]]
    responders = sum(counts.responders for counts in collections)
    patients = sum(counts.patients for counts in collections)
    low, high = stats.binomtest(responders, patients).proportion_ci(method="wilson")
    figures = (Figure(**figure) for figure in table["validation"]["figures"])
    return ReceptorRate(
        subtype=subtype,
        rate=responders / patients,
        interval=(float(low), float(high)),
        responders=responders,
        patients=patients,
        collections=tuple(sorted(collections, key=lambda c: c.responders / c.patients)),
        validation=Validation(table["validation"]["cohort"], tuple(figures)),
        credit=table["credit"],
    )
