"""The tables of a lesion-wise comparison."""

from typing import Any

from MamaMiaLib.evaluation.scores import PValue, Table

OF_LESIONS = {
    "dice": "Dice",
    "ppv": "PPV",
    "surface_dice": "Surface Dice",
    "hd95_mm": "HD95 in mm",
}
_DETECTION = {
    "sensitivity": "Lesion sensitivity",
    "patients_with_any_found": "Patients: any found",
    "patients_with_all_found": "Patients: all found",
    "false_positives": "False positives per patient",
    "false_positives_sd": "Their SD",
}
_OVERLAP = {"patient_dice": "Patient Dice", "patient_ppv": "Patient PPV"} | OF_LESIONS


def lesion_tables(
    models: dict[str, dict[str, Any]], comparisons: list[dict[str, Any]]
) -> list[Table]:
    """From the figures of each model, and of each pair of them."""

    def of_models(title: str, columns: dict[str, str], note: str) -> Table:
        rows = [(name, *map(figures.get, columns)) for name, figures in models.items()]
        return Table(title, ("Model", *columns.values()), rows, note)

    sized = {
        "diameter_mm": "Diameter in mm",
        "lesions": "Lesions",
        "sensitivity": "Sensitivity",
    } | OF_LESIONS
    tables = [
        of_models(
            "Detection",
            _DETECTION,
            "Lesions are 26-connected, and any overlap detects one. Shares have Wilson intervals.",
        ),
        of_models(
            "Overlap",
            _OVERLAP,
            "A lesion's figures are means over those detected. Surface Dice is at 1 mm.",
        ),
        Table(
            "Dice against diameter",
            ("Model", "Spearman's rho", "p"),
            [
                (n, m["dice_against_diameter"]["rho"], PValue(m["dice_against_diameter"]["p"]))
                for n, m in models.items()
            ],
        ),
    ]
    if comparisons:
        rows = [
            (
                *c["models"],
                "{} / {}".format(*c["found_only_by"]),
                *map(PValue, (c["mcnemar_p"], *c["wilcoxon_p"].values())),
            )
            for c in comparisons
        ]
        columns = ("A", "B", "Found only by A / B", "Detection", *_OVERLAP.values())
        note = (
            "Two-sided p values, with no correction for their number: McNemar's exact test for "
            "detection, and Wilcoxon's signed-rank test for the rest, on lesions that both found."
        )
        tables.append(Table("Pairs of models", columns, rows, note))
    for name, figures in models.items():
        by_size = [list(map(row.get, sized)) for row in figures["by_size"] if row["lesions"]]
        tables.append(Table(f"By size: {name}", list(sized.values()), by_size))
    return tables
