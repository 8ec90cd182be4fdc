"""nnU-Net's fingerprint, plans and preprocessing, case by case, so that they can be resumed."""

import io
import os
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any
from unittest.mock import patch

import numpy as np
from nnunetv2.experiment_planning.dataset_fingerprint.fingerprint_extractor import (
    DatasetFingerprintExtractor,
)
from nnunetv2.imageio.simpleitk_reader_writer import SimpleITKIO
from nnunetv2.preprocessing.preprocessors.default_preprocessor import DefaultPreprocessor
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

from MamaMiaLib.atomic import staged
from MamaMiaLib.cohort.layouts import nnunet_files
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import read_json, write_json
from MamaMiaLib.importing.plans import plan_like
from MamaMiaLib.models.card import Segmenter
from MamaMiaLib.progress import Observer, in_threads
from MamaMiaLib.training.segmentation.recipes import Recipe
from MamaMiaLib.training.segmentation.resizing import QuickConfiguration
from MamaMiaLib.training.segmentation.settings import (
    CONFIGURATION,
    DATASET,
    PLANS_NAME,
    Places,
    SegmentationSettings,
)

PLANNED_FILE = "planned.json"


def plan(
    places: Places,
    names: Sequence[str],
    settings: SegmentationSettings,
    recipe: Recipe,
    start: Segmenter | None,
    observer: Observer,
) -> None:
    """Write the plans for these cases, unless that has been done."""
    if (places.preprocessed / PLANNED_FILE).exists():
        return
    places.preprocessed.mkdir(parents=True, exist_ok=True)
    write_json(
        places.preprocessed / "dataset_fingerprint.json", _fingerprint(places, names, observer)
    )
    observer.progress("Planning")
    memory = {"gpu_memory_target_in_gb": settings.gpu_memory} if settings.gpu_memory else {}
    with (
        patch.dict(os.environ, places.environment),
        redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),  # Of any but its usual memory target.
    ):
        recipe.planner(DATASET, plans_name=PLANS_NAME, **memory).plan_experiment()
    plans = read_json(places.plans)
    if CONFIGURATION not in plans["configurations"]:
        raise MamaMiaError("Most of these exams have one slice. Give 3-D exams.")
    configuration = plans["configurations"][CONFIGURATION]
    plans["configurations"] = {CONFIGURATION: configuration}
    if start:
        plan_like(start, plans, configuration)
    else:
        arguments = configuration["architecture"]["arch_kwargs"]
        widths = [features * settings.width // 32 for features in arguments["features_per_stage"]]
        arguments["features_per_stage"] = widths
        recipe.adapt(configuration)
    configuration["batch_size"] = settings.batch_size or configuration["batch_size"]
    write_json(places.plans, plans)
    write_json(places.preprocessed / PLANNED_FILE, {})


def _files(places: Places, name: str, dataset: dict[str, Any]) -> tuple[list[str], str]:
    images, label = nnunet_files(places.raw, name, len(dataset["channel_names"]))
    return list(map(str, images)), str(label)


def _fingerprint(places: Places, names: Sequence[str], observer: Observer) -> dict[str, Any]:
    """What the planners read of it. Intensities matter only for CT."""
    dataset = read_json(places.raw / "dataset.json")

    def measure(name: str) -> tuple[list[int], list[float], float]:
        shape, spacing, _, _, kept = DatasetFingerprintExtractor.analyze_case(
            *_files(places, name, dataset), SimpleITKIO, num_samples=1
        )
        return list(shape), list(spacing), kept

    measured = in_threads(measure, names, "Measuring the cases", observer)
    shapes, spacings, kept = zip(*measured, strict=True)
    return {
        "spacings": spacings,
        "shapes_after_crop": shapes,
        "median_relative_size_after_cropping": float(np.median(kept)),
        "foreground_intensity_properties_per_channel": {n: {} for n in dataset["channel_names"]},
    }


def preprocess(places: Places, names: Sequence[str], observer: Observer) -> None:
    """Bring each case to the network's spacing, unless that has been done."""
    plans, dataset = PlansManager(read_json(places.plans)), read_json(places.raw / "dataset.json")
    configuration = QuickConfiguration(plans.get_configuration(CONFIGURATION).configuration)
    folder = places.preprocessed / configuration.data_identifier
    folder.mkdir(exist_ok=True)

    def one(name: str) -> None:
        if not all((folder / f"{name}{end}").exists() for end in (".b2nd", "_seg.b2nd", ".pkl")):
            with staged(folder) as scratch:
                DefaultPreprocessor(verbose=False).run_case_save(
                    str(scratch / name),
                    *_files(places, name, dataset),
                    plans,
                    configuration,
                    dataset,
                )

    list(in_threads(one, names, "Preprocessing", observer))
