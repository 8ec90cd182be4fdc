"""A random search on Ray Tune, whose best trials become the ensemble.

The same seed draws the same trials, and each keeps its state in the run's folder. So running the
search again is all that resuming takes, on any cluster.
"""

import io
import os
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict, astuple, fields
from statistics import fmean
from typing import Any

from MamaMiaLib.cluster import LOCAL, ray_cluster
from MamaMiaLib.errors import MamaMiaError, explained, require_extra
from MamaMiaLib.files import read_json, write_csv
from MamaMiaLib.models.model import Model, parse
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.training.pcr.member import WEIGHTS_FILE
from MamaMiaLib.training.pcr.study import PcrSettings, Study, export_ensemble, opened_study
from MamaMiaLib.training.pcr.trials import FME_SPACE, Space, Trial

TRIALS_FILE = "trials.csv"
_CPUS_PER_GPU = 8


@explained()
def tune_pcr(
    settings: PcrSettings,
    space: Space = FME_SPACE,
    trials: int = 120,
    keep: int = 5,
    address: str = LOCAL,
    observer: Observer = UNOBSERVED,
) -> Model:
    """Search, and put the calibrated ensemble of the best trials in the store."""
    require_extra("ray", "ray")
    plan = {"space": asdict(space), "keep": keep}
    with opened_study(settings, space.model_key, plan, observer) as study:
        observer.progress("Starting Ray")
        with ray_cluster(address) as resources:
            failures = _search(study, space, trials, keep, resources, observer)
        for failure in failures:
            observer.note(failure)
        if len(ranked := _ranked(study)) < min(keep, trials):
            raise MamaMiaError(
                f"Only {len(ranked)} trials finished. Mend what stopped the others, and run the "
                "same command again."
            )
        columns = ["trial", "ranking_score", "balanced_accuracy"] + [f.name for f in fields(Trial)]
        rows = [(trial.name, *figures, *astuple(trial)) for trial, figures in ranked.items()]
        write_csv(study.folder / TRIALS_FILE, columns, rows)
        return export_ensemble(study, list(ranked)[:keep], observer)


def _search(
    study: Study, space: Space, count: int, keep: int, cluster: dict[str, float], observer: Observer
) -> list[str]:
    """Run the trials, and say why any failed."""
    from ray import tune
    from ray.tune.search import BasicVariantGenerator

    def after_trial(finished: int) -> None:
        observer.progress("Searching", finished, count)
        for beaten in list(_ranked(study))[keep:]:  # All weights would fill 80 GB.
            for member in study.members(beaten):
                (member.folder / WEIGHTS_FILE).unlink(missing_ok=True)

    class Follower(tune.Callback):
        def __init__(self, hear: Callable[[int], None]) -> None:
            self._hear = hear

        def on_trial_complete(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
            self._hear(sum(one is trial or one.is_finished() for one in trials))

        def __getstate__(self) -> dict[str, Any]:
            return {}  # Tune pickles its callbacks, for a way of resuming that is not used here.

    ranges = {name: sorted(ends) for name, ends in asdict(space).items()}
    drawn: dict[str, Any] = {"model_key": tune.choice(ranges.pop("model_key"))}
    drawn["momentum"] = tune.uniform(*ranges.pop("momentum"))
    for name, (low, high) in ranges.items():
        whole = isinstance(low, int)
        drawn[name] = tune.randint(low, high + 1) if whole else tune.loguniform(low, high)
    gpus = 0 if study.settings.device == "cpu" else cluster.get("GPU", 0)
    share = {"gpu": 1, "cpu": min(cluster["CPU"] // gpus, _CPUS_PER_GPU)} if gpus else {"cpu": 1.0}
    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
    os.environ["TUNE_DISABLE_SIGINT_HANDLER"] = "1"  # Else Ctrl-C would export a search cut short.
    tuner = tune.Tuner(
        tune.with_resources(tune.with_parameters(_run_trial, study=study), share),
        param_space=drawn,
        tune_config=tune.TuneConfig(
            num_samples=count, search_alg=BasicVariantGenerator(random_state=0), reuse_actors=True
        ),
        run_config=tune.RunConfig(
            storage_path=str(study.folder / "ray"),
            verbose=0,
            callbacks=[Follower(after_trial)],
            failure_config=tune.FailureConfig(max_failures=2),  # For a worker that is lost.
        ),
    )
    observer.progress("Searching", 0, count)
    with redirect_stdout(io.StringIO()):  # Its banner points to a folder with nothing to see.
        grid = tuner.fit()
    return [
        f"The trial {_trial_of(result.config or {})} failed: {problem}"
        for result in map(grid.__getitem__, range(len(grid)))
        if (problem := result.error or (result.metrics or {}).get("problem"))
    ]


def _trial_of(drawn: dict[str, Any]) -> Trial:
    size = (drawn["slices"], drawn["in_plane"], drawn["in_plane"])
    return parse(Trial, drawn | {"target_size": size}, "The search space")


def _run_trial(drawn: dict[str, Any], study: Study) -> dict[str, Any]:
    trial = _trial_of(drawn)
    if not study.folder.exists():
        return {"problem": f"A worker cannot see {study.folder}. Choose a shared folder (-o)."}
    try:
        with explained():
            study.train([trial], "cpu" if study.settings.device == "cpu" else "auto", UNOBSERVED)
    except MamaMiaError as error:
        return {"problem": str(error)}
    return {"ranking_score": fmean(result["ranking"] for result in study.results(trial))}


def _ranked(study: Study) -> dict[Trial, tuple[float, float]]:
    """The finished trials, best first, with their mean ranking score and balanced accuracy."""
    found = {}
    for path in sorted(study.folder.glob(f"members/*_fold_{study.settings.folds}/config.json")):
        results = study.results(trial := parse(Trial, read_json(path), path))
        if len(results) == study.settings.folds:
            found[trial] = (
                fmean(r["ranking"] for r in results),
                fmean(r["accuracy"] for r in results),
            )
    # As among epochs: a constant answer ranks high, so those better than chance come first.
    return dict(sorted(found.items(), key=lambda item: (item[1][1] <= 0.5, -item[1][0])))
