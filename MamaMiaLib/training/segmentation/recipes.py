"""The networks that can be trained, each with its planner and its published optimiser."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from nnunetv2.experiment_planning.experiment_planners.default_experiment_planner import (
    ExperimentPlanner,
)
from nnunetv2.experiment_planning.experiment_planners.residual_unets.residual_encoder_unet_planners import (  # noqa: E501
    nnUNetPlannerResEncL,
)
from torch import optim

from MamaMiaLib.errors import MamaMiaError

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


RECIPES = {"resenc": Recipe(nnUNetPlannerResEncL), "nnunet": Recipe()}


def recipe_of(network: str) -> Recipe:
    """The recipe of this name."""
    if network not in RECIPES:
        raise MamaMiaError(f"There is no network '{network}'. Choose from: {', '.join(RECIPES)}.")
    return RECIPES[network]
