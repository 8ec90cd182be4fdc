"""Commands that score predictions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from MamaMiaLib.cli.arguments import AsJson
from MamaMiaLib.cli.terminal import progress_bar, show_json, show_table
from MamaMiaLib.errors import listed
from MamaMiaLib.tasks import TaskName

if TYPE_CHECKING:
    from MamaMiaLib.evaluation.scores import Scores

app = typer.Typer(help="Score predictions against a reference.", no_args_is_help=True)

References = Annotated[Path, Argument(metavar="REFERENCE_DIR", help="The reference masks.")]
Files = Annotated[
    Path | None, Option("--output", "-o", help="Also write scores.html, scores.json and cases.csv.")
]
Partial = Annotated[
    bool, Option("--partial", help="Score the cases that match, and list the others.")
]


@app.command()
def masks(
    references: References,
    predictions: Annotated[
        Path, Argument(metavar="PREDICTION_DIR", help="Predicted masks, or a batch's output.")
    ],
    table: Annotated[Path | None, Option(help="Clinical data, for subgroups and fairness.")] = None,
    output: Files = None,
    as_json: AsJson = False,
    partial: Partial = False,
) -> None:
    """Score tumour masks as the MAMA-MIA challenge does, with HD95 in mm and intervals."""
    with progress_bar() as observer:
        from MamaMiaLib.evaluation.masks import evaluate_masks

        scores = evaluate_masks(references, predictions, table, partial=partial, observer=observer)
    _show(scores, output, as_json)


@app.command()
def pcr(
    predictions: Annotated[Path, Argument(help="A table of patient_id, pcr and score.")],
    table: Annotated[Path, Option(help="Clinical data, with the outcomes.")],
    output: Files = None,
    as_json: AsJson = False,
    partial: Partial = False,
) -> None:
    """Score pCR predictions as the MAMA-MIA challenge does, with AUC, calibration and intervals."""
    with progress_bar():
        from MamaMiaLib.evaluation.pcr import evaluate_pcr

        scores = evaluate_pcr(predictions, table, partial=partial)
    _show(scores, output, as_json)


@app.command()
def lesions(
    references: References,
    predictions: Annotated[
        list[Path], Argument(metavar="PREDICTION_DIR...", help="A folder for each model.")
    ],
    task: Annotated[TaskName, Option(help="Whose labels count as tumour.")] = "brain-mets",
    output: Files = None,
    as_json: AsJson = False,
    partial: Partial = False,
) -> None:
    """Score and compare models lesion by lesion, and by lesion size."""
    with progress_bar() as observer:
        from MamaMiaLib.evaluation.lesions import evaluate_lesions

        scores = evaluate_lesions(
            references, predictions, task=task, partial=partial, observer=observer
        )
    _show(scores, output, as_json)


def _show(scores: "Scores", output: Path | None, as_json: bool) -> None:
    with progress_bar() as observer:
        observer.progress("Drawing the plots")
        paths = scores.write(output) if output else []
    if as_json:
        show_json(scores.as_json())
        return
    typer.echo(f"{scores.title}. Brackets are 95% intervals.")
    for table in scores.tables:
        typer.secho(f"\n{table.title}", bold=True)
        show_table(table.columns, table.texts)
        if table.note:
            typer.echo(table.note)
    if scores.unscored:
        typer.echo(f"\nNot scored ({len(scores.unscored)}):{listed(scores.unscored)}")
    typer.echo("".join(f"\nWrote {path}" for path in paths))
