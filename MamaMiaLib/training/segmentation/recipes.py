"""The networks that can be trained, each with its planner and its published optimiser."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from nnunetv2.experiment_planning.experiment_planners.default_experiment_planner import (
    ExperimentPlanner,
)
from nnunetv2.experiment_planning.experiment_planners.residual_unets.residual_encoder_unet_planners import (  # noqa: E501
    nnUNetPlannerResEncL,
)
from torch import nn, optim

from MamaMiaLib.errors import MamaMiaError, require_extra
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.families.lightm import LightMUNet
from MamaMiaLib.networks.families.lkm import LKMUNet
from MamaMiaLib.networks.families.transformers import UNETR, SwinUNETR
from MamaMiaLib.networks.families.umamba import UMambaBot, UMambaEnc

_SGD = partial(optim.SGD, momentum=0.99, nesterov=True)


def _polynomial(done: float) -> float:
    return (1 - done) ** 0.9


@dataclass(frozen=True)
class Recipe:
    """The defaults are nnU-Net's."""

    planner: type[ExperimentPlanner] = ExperimentPlanner
    optimiser: Callable[..., optim.Optimizer] = _SGD
    rate: float = 1e-2
    decay: float = 3e-5
    #: The share of the rate that is left when a share of the epochs is done.
    schedule: Callable[[float], float] = _polynomial
    deep_supervision: bool = True
    #: A network to put in place of the planner's, and what its patch's edges are multiples of.
    network: type[nn.Module] | None = None
    multiple: int = 1

    def adapt(self, configuration: dict[str, Any]) -> None:
        """Put the recipe's network into a planned configuration."""
        if self.network is None:
            return
        patch = [-(-edge // self.multiple) * self.multiple for edge in configuration["patch_size"]]
        if max(patch) == self.multiple:  # A norm needs more than one voxel at the bottleneck.
            patch[-1] *= 2
        planned = configuration["architecture"]["arch_kwargs"]
        kept = {name: planned[name] for name in ("features_per_stage", "kernel_sizes", "strides")}
        configuration["patch_size"] = patch
        configuration["architecture"] = {
            "network_class_name": f"{self.network.__module__}.{self.network.__name__}",
            "arch_kwargs": kept | {"patch": patch},
            "_kw_requires_import": [],
        }


def _cosine(done: float) -> float:
    least = 1e-6 / 8e-4
    return least + (1 - least) * (1 + math.cos(math.pi * done)) / 2


_ADAM, _ADAMW = partial(optim.Adam, eps=1e-5), partial(optim.AdamW, eps=1e-5)
_plain = partial(Recipe, ExperimentPlanner, deep_supervision=False)
RECIPES = {
    "resenc": Recipe(nnUNetPlannerResEncL),
    "nnunet": Recipe(),
    "unetr": _plain(_ADAMW, 1e-4, 0.01, lambda done: 1 - done, network=UNETR, multiple=16),
    "swinunetr": _plain(_ADAMW, 8e-4, 0.01, _cosine, network=SwinUNETR, multiple=32),
    "umamba-bot": Recipe(network=UMambaBot),
    "umamba-enc": Recipe(network=UMambaEnc),
    "lightm-unet": _plain(_ADAM, 1e-4, 1e-5, network=LightMUNet, multiple=8),
    "lkm-unet": Recipe(network=LKMUNet),
}


def recipe_of(network: str) -> Recipe:
    """The recipe of this name, in any letter case and with or without its dashes."""

    def bare(name: str) -> str:
        return "".join(filter(str.isalnum, name.casefold()))

    recipe = next((RECIPES[name] for name in RECIPES if bare(name) == bare(network)), None)
    if recipe is None:
        raise MamaMiaError(f"There is no network '{network}'. Choose from: {', '.join(RECIPES)}.")
    if recipe.network in (UNETR, SwinUNETR):
        require_extra("monai", "brain")
    return recipe


def network_of(model: Model) -> str:
    """The recipe by which a model goes on training."""
    name = getattr(model.card.method, "architecture", "").rpartition(".")[2]
    own = (
        key for key, recipe in RECIPES.items() if recipe.network and recipe.network.__name__ == name
    )
    return next(own, "nnunet")
