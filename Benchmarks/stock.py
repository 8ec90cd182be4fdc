"""nnU-Net's own predictor, with its default settings."""

import contextlib
import io
from functools import partial

import numpy as np
import torch
from nnunetv2.inference.export_prediction import (
    convert_predicted_logits_to_segmentation_with_correct_shape as export,
)
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.preprocessing.preprocessors.default_preprocessor import DefaultPreprocessor
from timing import timed

from MamaMiaLib.models.inputs import model_input

_tuned = partial(torch.backends.cudnn.flags, enabled=True, benchmark=True)


class Stock:
    """A results folder, loaded."""

    def __init__(self, folder, kind, device):
        self._kind = kind
        with contextlib.redirect_stdout(io.StringIO()):
            self._predictor = nnUNetPredictor(device=torch.device(device), allow_tqdm=False)
            self._predictor.initialize_from_trained_model_folder(str(folder), None)
        self._predictor.network.to(device).eval()
        torch.backends.cudnn.benchmark = False  # The predictor turns it on for the whole process.

    def mask(self, exam):
        """The mask on the exam's grid."""
        with contextlib.redirect_stdout(io.StringIO()), _tuned():
            return self._predictor.predict_single_npy_array(*self._case(exam))

    def seconds_per_pass(self, count):
        """The median of some passes, after one on a GPU to tune it."""
        device, size = self._predictor.device, self._predictor.configuration_manager.patch_size
        patch, on_gpu = torch.randn(1, 1, *size, device=device), device.type == "cuda"
        with _tuned(), torch.autocast("cuda", enabled=on_gpu):
            runs = [timed(lambda: self._predictor.network(patch))[0] for _ in range(count + on_gpu)]
        return np.median(runs[-count:])

    def seconds_without_passes(self, exam):
        """The time for preprocessing and export."""
        predictor, (array, properties) = self._predictor, self._case(exam)
        plans = (predictor.plans_manager, predictor.configuration_manager)

        def both():
            case = (array, None, properties, *plans, predictor.dataset_json)
            image = DefaultPreprocessor(False).run_case_npy(*case)[0]
            logits = torch.from_numpy(np.concatenate([-image, image])).half()
            export(logits, *plans, predictor.label_manager, properties)

        return timed(both)[0]

    def _case(self, exam):
        [volume] = model_input(exam, self._kind, 1, {})
        spacing = volume.grid.spacing.astype(np.float32).tolist()
        return volume.array[None].astype(np.float32), {"spacing": spacing}
